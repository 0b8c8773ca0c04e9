"""Cabling against plans: spreadsheets, NDTs, ibdiagnet's .topo and saved fabrics."""
import csv
import io
import re

import pytest

from lab import execute
from shapes import Cabling, director_tree, managed, rail_tree, xdr_tree

NDT = "#StartDevice,StartPort,EndDevice,EndPort,LinkType"


@pytest.fixture
def pod():
    return rail_tree(3, 2, 4, 2, label=managed)


@pytest.fixture
def doctor(tmp_path):
    def run(fabric, *plans, options="--json"):
        (tmp_path / "now").write_text(fabric.text())
        for number, plan in enumerate(plans):
            (tmp_path / f"plan{number}").write_text(plan if isinstance(plan, str) else "\n".join(plan))
            options += f" --expect plan{number}"
        return execute(f"ibdoctor --load-cache now --only cabling {options}", cwd=tmp_path)

    return run


def short(node):
    return re.sub(r"MF0;(.*):.*", r"\1", node.name)


def rows_of(fabric, form="{a},Port {p},{b},Port {q},Data"):
    return [
        form.format(a=short(leaf).upper(), p=port, b=short(peer).upper(), q=far)
        for leaf in fabric.leaves
        for port, (peer, far, _) in sorted(leaf.cables.items())
    ]


def found(run):
    return sorted(
        (each["check"], [line["line"] for line in each["facts"].get("plan_lines", [])])
        for each in run.json["findings"]
        if each["severity"] != "note"
    )


def tally(run):
    return {name: count for name, count in run.json["plans"][0].items() if count and name != "file"}


def test_a_plan_that_agrees(doctor, pod):
    run = doctor(pod, [NDT, *rows_of(pod)]).ok()
    assert run.json["findings"] == [] and tally(run) == {"rows": 36, "agree": 36}
    assert {"cable-rate", "node-new"} <= {each["check"] for each in run.json["not_checked"]}


def test_exactly_the_differences_are_reported(doctor, pod):
    rows = [NDT, *rows_of(pod)]
    rows[3], rows[4] = rows[3].replace("Port 3,", "Port 4,"), rows[4].replace("Port 4,", "Port 3,")
    rows[8] = rows[8].replace("Port 2,Data", "Port 50,Data")
    rows = [row.replace("LEAF31,", "LEAF99,") for row in rows]
    run = doctor(pod, rows)
    assert found(run) == [("cable-moved", [9]), ("cable-swapped", [4, 5]), ("node-renamed", list(range(32, 38)))]
    assert len(run.json["findings"]) == 3 and run.status == 1
    assert "the plan has 'LEAF99' where the fabric has 'leaf31' (plan0 lines 32-37)" in run.out


def test_a_renamed_switch_with_renamed_hosts_is_still_compared(doctor, pod):
    rows = [NDT] + [re.sub(r"GPU1 ", "BOX1 ", row).replace("LEAF10,", "OLD,") for row in rows_of(pod)]
    assert [each[0] for each in found(doctor(pod, rows))] == ["node-renamed"] * 2


def test_cables_outside_the_plans_are_one_note(doctor, pod):
    rows = rows_of(pod)
    run = doctor(pod, [NDT, *rows[:5]], [NDT, *rows[4:10]]).ok()
    assert [each["evidence"] for each in run.json["findings"]] == ["no plan mentions 26 cables"]


def test_every_row_is_accounted_for(doctor, pod):
    rows = [NDT, *rows_of(pod)[:3], "leaf10,Port 99,spine1,Port 9", "leaf10,Port 4,,", "Sum: 3 cables"]
    rows += ["leaf10,Port 5,nosuch mlx5_0,1", "leaf10,mgmt0,eth1,3,Management", "leaf11,Port 1,spine1,Port 1,Data"]
    pod.unplug(pod.leaves[0], 5)
    run = doctor(pod, rows)
    assert found(run) == [("node-missing", [8]), ("plan-row", [5]), ("plan-row", [6]), ("plan-row", [10])]
    assert tally(run) == {"rows": 9, "agree": 3, "not_on_fabric": 1, "unclear": 3, "without_cable": 2}
    assert "has another cable in line 2, which the fabric agrees with" in run.out
    assert "(plan0 line 7)" in run.out and "(plan0 line 9)" in run.out


def test_a_missing_switch_takes_its_hosts_along(doctor):
    fabric = rail_tree(3, 1, 4, 2)
    rows = [NDT, *rows_of(fabric)]
    for node in [peer for peer, _, _ in fabric.leaves[1].cables.values() if not peer.is_switch] + [fabric.leaves[1]]:
        fabric.remove(node)
    run = doctor(fabric, rows)
    assert found(run) == [("node-missing", list(range(8, 14)))]
    assert run.json["findings"][0]["evidence"].startswith("'LEAF20' is not on the fabric, with 4 more devices")


SHEETS = {
    "titles": (
        "Pod 7 cabling\n\nrev. 3,,,\n,Rack,U,#Fields:StartDevice,StartPort,EndDevice,EndPort,U,,",
        ",R1,U3,{a},{p},{b},{q},U9,,note",
    ),
    "semicolons": ("Source Switch;Source Port;Destination Host;Destination Port", "{a};{p}.0;{b};P{q}"),
    "two heading rows": ("Source,,,Destination,,\nRack,Name,Port,Rack,Name,Port", "r,{a},{p},r,{b},{q}"),
    "A and Z": ("Cable ID\tZ-Port\tZ-Node Name\tA-Port\tA-Node Name", "7\t{q}\t{b}\t{p}\t{a}"),
    "roles": ("Leaf,Leaf Port,Host,Host Port", '"{a}", {p} ,"{b}",{q}'),
}


@pytest.mark.parametrize("name", SHEETS)
def test_spreadsheets_as_people_save_them(doctor, pod, name):
    heading, form = SHEETS[name]
    rows = rows_of(pod, form)
    text = "\ufeff" + "\r\n".join([heading, *rows[:9], "", "Second rack", heading.split("\n")[-1], *rows[9:]])
    assert tally(doctor(pod, text).ok()) == {"rows": 36, "agree": 36}


def test_columns_can_be_named(doctor, pod):
    rows = ["Von,Buchse,Nach,Stecker", *rows_of(pod, "{a},{p},{b},{q}")]
    refused = doctor(pod, rows)
    assert refused.status == 3 and "no row has headings" in refused.err and "--plan-columns" in refused.err
    named = "--json --plan-columns from=von,from-port=Buchse,to=C,to-port=D"
    assert tally(doctor(pod, rows, options=named).ok()) == {"rows": 36, "agree": 36}
    lettered = "--json --plan-columns from=A,from-port=B,to=C,to-port=D"
    assert tally(doctor(pod, rows[1:], options=lettered).ok()) == {"rows": 36, "agree": 36}
    twice = doctor(pod, ["StartDevice,StartPort,EndDevice,EndPort,Destination Port", *rows[1:]])
    assert twice.status == 3 and 'columns D and E could both be "to-port"' in twice.err


@pytest.mark.parametrize(
    "host, by_host_only",
    [
        ("GPU1,mlx5_1", 0),
        ("gpu1.example.org,mlx5_1/P1", 0),
        ("gpu1/mlx5_1,host interface", 0),
        ("gpu1,host interface", 1),
    ],
)
def test_ways_to_name_an_adapter(doctor, pod, host, by_host_only):
    plan = doctor(pod, [NDT, f"leaf11,3,{host}"]).ok().json["plans"][0]
    assert (plan["agree"], plan["by_host_only"]) == (1, by_host_only)


def test_the_wrong_rail_is_found(doctor, pod):
    assert found(doctor(pod, [NDT, "leaf11,3,gpu1,mlx5_0"])) == [("cable-moved", [2])]


def test_labels_blades_and_the_name_map(doctor, tmp_path):
    fabric = Cabling()
    leaf = fabric.switch("Quantum-2 Mellanox Technologies", 65)
    boards = [fabric.switch(f"MF0;core:MCS8500/L16/U{asic}", 41) for asic in (1, 2)]
    fabric.join(leaf, 34, boards[1], 20)
    fabric.join(leaf, 3, boards[0], 20)
    (tmp_path / "map").write_text(f'{leaf.guid:#x} "leaf7"')
    rows = [NDT, "LEAF7,1/17/2,Core,Blade 16_Port 2/20", "leaf7,IB 2/1,core,L16/U1/P20"]
    assert tally(doctor(fabric, rows, options="--json --node-name-map map").ok()) == {"rows": 2, "agree": 2}
    assert "has the factory's name" in doctor(fabric, rows).json["findings"][0]["evidence"]


def test_a_topo_file(doctor, pod):
    text = """# a pod
MQM8700 leaf10 CFG: main=4x
   P1 -4x-50G-> MQM8700 spine1 P1
   P3 -> HCA_mlx5_3 gpu1 mlx5_0/P1   # a comment
   P4 -4x-100G-> HCA_mlx5_3 gpu2 mlx5_0/P1
   P5 -4x-50G-> gpu3

MQM8700 spine1
   P1 -4x-50G-> MQM8700 leaf10 P1
"""
    assert found(doctor(pod, text)) == [("cable-rate", [5]), ("plan-row", [6])]


@pytest.mark.parametrize("speed", ["NDR", "400000", "4X NDR", "400 Gb/s", None])
def test_a_whole_pod_that_is_too_slow_is_one_finding(doctor, pod, speed):
    plan = [NDT + ",Speed", *(f"{row},{speed}" for row in rows_of(pod))] if speed else pod.text().replace("HDR", "NDR")
    (finding,) = doctor(pod, plan).json["findings"]
    assert (finding["check"], finding["severity"], len(finding["other_places"])) == ("cable-rate", "warning", 35)


@pytest.mark.parametrize("replaced", [lambda pod: pod.leaves[:1], lambda pod: pod.nodes[-3:], lambda pod: pod.nodes])
def test_a_new_guid_under_the_same_name_is_a_replacement(doctor, pod, replaced):
    before = pod.text()
    for node in replaced(pod):
        node.guid += 0x1000000
    assert [each["check"] for each in doctor(pod, before).ok().json["findings"]] == ["node-replaced"] * len(
        replaced(pod)
    )
    pod.unplug(pod.leaves[0], 1)
    assert found(doctor(pod, before)) == [("cable-missing", [])]


def test_a_saved_fabric_with_the_plan_of_its_new_pod(doctor, pod):
    old = rail_tree(3, 2, 4, 2, label=managed)
    for node in [peer for peer, _, _ in old.leaves[5].cables.values() if not peer.is_switch] + [old.leaves[5]]:
        old.remove(node)
    assert doctor(pod, old.text(), [NDT, *rows_of(pod)[30:]]).ok().json["findings"] == []
    assert found(doctor(pod, old.text(), [NDT, *rows_of(pod)[30:35]])) == [("node-new", [])]
    assert doctor(pod, pod.text(), old.text()).ok().json["findings"] == []


def test_the_technicians_list(doctor, pod):
    rows = ["Cable ID,StartRack,StartU,StartDevice,StartPort,EndDevice,EndPort"]
    rows += [f"C{n},R{12 - n // 6},U{n // 6},{row}" for n, row in enumerate(rows_of(pod, "{a},{p},{b},{q}"))]
    first, last = pod.leaves[0], pod.leaves[5]
    pod.unplug(first, 1)
    one, other = last.cables[3], last.cables[4]
    pod.join(last, 3, *other)
    pod.join(last, 4, *one)
    pod.leaves[2].name = "=spare"
    run = doctor(pod, rows, options="--csv")
    columns = "action rack height device port far_device cable_id now_port plan_line".split()
    assert [[row[name] for name in columns] for row in csv.DictReader(io.StringIO(run.out))] == [
        ["move", "R7", "U5", "leaf31", "Port 3", "gpu9 mlx5_1", "C32", "Port 4", "plan0:34"],
        ["move", "R7", "U5", "leaf31", "Port 4", "gpu10 mlx5_1", "C33", "Port 3", "plan0:35"],
        ["connect", "R12", "U0", "leaf10", "Port 1", "spine1", "C0", "", "plan0:2"],
    ]
    assert run.status == 1 and "node-renamed" in run.err


@pytest.mark.parametrize("fabric", [rail_tree(2, 2, 2, 2, label=managed), director_tree(2, 4, 1), xdr_tree(2, 2)])
def test_ibtopo_writes_a_plan_that_agrees(doctor, tmp_path, fabric):
    fabric.nodes[-1].name = fabric.nodes[-2].name = "MT4129 ConnectX7 Mellanox Technologies"
    (tmp_path / "fabric").write_text(fabric.text())
    plan = execute("ibtopo plan --load-cache fabric", cwd=tmp_path).ok().out
    run = doctor(fabric, plan).ok()
    assert run.json["findings"] == [] and "cable-rate" in run.json["checked"]
    assert tally(run) == dict.fromkeys(("rows", "agree"), plan.count("\n") - 1)


def test_a_plan_of_the_live_fabric(fresh):
    (fresh.directory / "plan.csv").write_text(fresh.ours("ibtopo plan").ok().out)
    assert fresh.ours("ibdoctor --window 1ms --expect plan.csv --json").ok().json["findings"] == []
    fresh.console('Error "H-0002c90300100050"[1] 100')
    run = fresh.ours("ibdoctor -t 50 --window 1ms --expect plan.csv --json")
    assert [each[0] for each in found(run)] == ["silent-node"]


@pytest.mark.parametrize(
    "content, words",
    [
        ("PK\x03\x04....", "as CSV"),
        (NDT + "\n", "has no cable"),
        (NDT + "\n,,,x" * 300_000, "250000 lines"),
        (NDT + '\n"a,b', "never closed"),
    ],
    ids=["workbook", "empty", "long", "quote"],
)
def test_what_is_no_plan_is_refused_with_the_cause(doctor, pod, content, words):
    run = doctor(pod, content)
    assert run.status == 3 and words in run.err


def test_a_list_of_ports_can_be_the_expected_fabric(doctor, pod, tmp_path):
    (tmp_path / "fabric").write_text(pod.text())
    assert (
        doctor(pod, execute("ibnetdiscover -p --load-cache fabric", cwd=tmp_path).ok().out).ok().json["findings"] == []
    )
