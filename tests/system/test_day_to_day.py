"""The inventory, the summary, the cost of a cable, switches' health, managers, and labels in place of numbers."""
import csv
import io
import re

import pytest

import db_csv
from lab import Fabric, execute, fattree, wait_until
from managers import Manager, with_manager
from rail_cases import exchange
from rerouting import await_links
from shapes import rail_tree, xdr_tree

LEAF01 = 0x0002C90300A00010
GOOD_SUPPLY = (0x50000010, 2)


def on_file(folder, fabric, command):
    (folder / "now").write_text(fabric.text())
    return execute(f"{command} --load-cache {folder}/now")


def found(run):
    return [(each["check"], each["severity"], each["evidence"]) for each in run.json["findings"]]


def test_exchanged_rails_are_one_finding_and_two_rows_of_work(tmp_path):
    fabric = rail_tree(2, 4, 4, 2)
    one, other = (next(node for node in fabric.nodes if node.name == f"gpu3 mlx5_{rail}") for rail in (1, 3))
    exchange(fabric, one, other)

    (finding,) = on_file(tmp_path, fabric, "ibdoctor --json").json["findings"]
    swap = r'Swap the plugs in "gpu3 mlx5_1" \S+ port 1 and "gpu3 mlx5_3" \S+ port 1'
    assert re.fullmatch(swap, finding["next_step"])
    assert on_file(tmp_path, fabric, "ibdoctor --csv").out.count("rail-pattern") == 2


def test_the_inventory_is_the_same_live_and_from_a_bundle(tree):
    lid = tree.lid(hex(LEAF01))
    with tree.firmware("registers", nodes={lid: {"release": 900}}):
        live = tree.ours("ibtopo inventory --csv").ok()
        tree.ours("ibdoctor --cables --window 1ms --bundle all.gz")
        tree.ours("ibdoctor --cables --window 1ms --bundle hidden.gz --anonymize")
    assert live.wire["sets"] == 0 and live.wire["other"] == 3 * 52 and live.err == ""

    rows = list(csv.DictReader(io.StringIO(live.out)))
    assert [row["type"] for row in rows] == ["switch"] * 20 + ["ca"] * 32 and rows[20]["host"] == "node00000"
    leaf = next(row for row in rows if row["name"] == "pod00-leaf01")
    assert [leaf[it] for it in ("model", "psid", "firmware")] == ["Quantum", "MT_0000000063", "27.2012.0900"]
    assert [leaf[it] for it in ("product", "part", "serial")] == ["A product", "MQM-PART", f"MT{lid:04}X"]

    assert tree.ours("ibtopo inventory --csv --load-cache all.gz").ok().out == live.out
    assert leaf["serial"] not in tree.ours("ibtopo inventory --load-cache hidden.gz").ok().out


def test_the_inventory_says_what_it_could_not_read(tree, tmp_path):
    with tree.firmware("registers", refusing=[tree.lid(hex(LEAF01))]):
        run = tree.ours("ibtopo inventory --json").ok()
    assert "of 1 of 52 nodes is not known" in run.err
    assert [node["name"] for node in run.json["nodes"] if "firmware" not in node] == ["pod00-leaf01"]

    database = db_csv.healthy(1, 1)
    row = {"NodeGuid": db_csv.leaf(0), "SerialNumber": "=MT1", "PartNumber": "MQM9790", "ProductName": '"Gorilla"'}
    database["SYSTEM_GENERAL_INFORMATION"].append(row)
    line = execute(f"ibtopo inventory --csv --load-cache {database.write(tmp_path)}").ok().out.splitlines()[1]
    assert line.endswith("Quantum-2,Gorilla,MQM9790,MT_0000000001,28.40.1000,'=MT1")


def test_the_summary(tmp_path):
    fabric = rail_tree(racks=3, rails=4, hosts=8, spines=4)
    fabric.unplug(fabric.leaves[5], 1)
    summary = on_file(tmp_path, fabric, "ibtopo summary --json").ok().json
    spines, leaves = summary["tiers"]
    assert summary["rails"] == [{"rails": 4, "groups": 3, "hosts": 24}] and "oversubscription" not in spines
    assert (leaves["switches"], leaves["cables_down"], leaves["cables_up"]) == (12, 96, 47)
    assert leaves["oversubscription"] == pytest.approx(96 / 47) and leaves["worst_switch"]["name"] == "leaf21"
    leaves = r"1 \(leaves\) +12 +96 +19200 +47 +9400 +2.04:1 +2.67:1 at leaf21"
    assert re.search(leaves, on_file(tmp_path, fabric, "ibtopo summary").out)

    planes = on_file(tmp_path, xdr_tree(2, 3), "ibtopo summary --json").ok().json
    assert planes["switches"] == 3 and planes["tiers"][1]["oversubscription"] == 1.5
    assert [(it["width_lanes"], it["to_adapters"], it["between_switches"]) for it in planes["rates"]] == [(4, 6, 4)]


def test_drain_says_what_it_took_its_operands_for(tree):
    def drain(operands):
        return tree.ours(f"ibtopo drain {operands} --json").ok().json

    cable = drain("pod00-leaf01 5")
    assert cable["switches"] == [] and [end["name"] for end in cable["cables"][0]] == ["pod00-leaf01", "pod00-spine00"]
    assert [(it["before"], it["after"]) for it in cable["uplinks"]] == [(4, 3)]
    assert cable["cut_off"] == cable["managers_cut_off"] == [] and cable["routes_moved"][0]["destinations"] == 7

    assert drain("pod00-leaf00 5 6 7 8")["managers_cut_off"] == ["node00000"]
    assert drain("pod00-leaf00")["managers_cut_off"] == ["node00000"]
    assert drain("pod00-leaf01 2 pod01-leaf03")["cut_off_list"] == "node[00005,00028-00031]"
    text = tree.ours("ibtopo drain pod00-leaf00").ok().out
    assert text.startswith('goes down: switch "pod00-leaf00"') and "subnet managers cut off: node00000" in text

    lids = [tree.lid(hex(LEAF01 + 16 * step)) for step in (0, 1)]
    run = tree.ours("ibtopo drain {} {} --json".format(*lids)).ok()
    assert len(run.json["switches"]) == 2 and "is taken for a switch's LID" in run.err
    assert "has no port" in tree.ours("ibtopo drain pod00-leaf01 9").err


def test_drain_does_not_claim_what_saved_text_cannot_tell(tmp_path):
    answer = on_file(tmp_path, rail_tree(2, 2, 3, 1), "ibtopo drain leaf10 1 --json").ok().json
    assert answer["lose_a_rail_list"] == "gpu[1-3]" and "managers_cut_off" not in answer
    assert "destinations" not in answer["routes_moved"][0]


@pytest.mark.parametrize(
    "node, expected",
    [
        ({"supplies": [GOOD_SUPPLY, (0x50000020, 2)]}, ["power supply 1 reports a fault"]),
        ({"supplies": [(0, 0), GOOD_SUPPLY]}, ["power supply 0 is not fitted"]),
        ({"supplies": [(0x12345678, 9)] * 2}, []),
        ({"fans": [7000, 900, 7000]}, ["fan 2 turns at 900 rpm, and needs 4000"]),
        ({"fans": [0] * 12}, []),
    ],
)
def test_a_switchs_supplies_and_fans(tree, node, expected):
    with tree.firmware("registers", nodes={tree.lid(hex(LEAF01)): node}):
        run = tree.ours("ibdoctor --cables --window 1ms --only power-supply,fan-slow --json")
    assert [evidence for _, _, evidence in found(run)] == expected and run.wire["sets"] == 0

    judged = sum(each["judged"] for each in run.json["coverage"] if each["check"] in ("power-supply", "fan-slow"))
    assert judged == (40 if expected else 39)


@pytest.mark.parametrize(
    "code, words, step", [(23, "cable was unplugged", "push the plug"), (2, "error rate", "Clean")]
)
def test_the_firmware_tells_a_pulled_cable_from_a_bad_signal(fresh, code, words, step):
    lid = fresh.lid(hex(LEAF01))
    fresh.ours("ibcollect --fabric --db h.db").ok()
    fresh.plant(f"S-{LEAF01:016x}", 6, LinkDownedCounter=1)
    fresh.console(f'Unlink "S-{LEAF01:016x}"[2]')
    await_links(fresh, 190)
    fresh.ours("ibcollect --fabric --db h.db").ok()

    with fresh.firmware("registers", ports={(lid, port): {"last_down": code} for port in (2, 6)}):
        findings = fresh.ours("ibdoctor --cables --db h.db --window 1ms --skip host,old-errors --json").json["findings"]
        assert words in fresh.ours("ibcable pod00-leaf01 6").out
    assert [each["check"] for each in findings] == ["link-lost", "link-flap"]
    assert all(words in each["evidence"] and step in each["next_step"] for each in findings)


@pytest.mark.parametrize("text", ["MT_1", "MT_1:28.40", ":1.2.3", "MT_1:1.2.x", "MT_1:1.2.3 4"])
def test_a_required_version_must_be_whole(text):
    run = execute(["ibdoctor", "--firmware", text])
    assert run.status == 3 and "is not a PSID and a whole version" in run.err


def test_a_lost_standby_is_named_from_the_history():
    def managers():
        return found(fabric.ours("ibdoctor --json --db h.db --window 1ms --only sm-standby,sm-priority,sm-missing"))

    def sample_until(count):
        def has_them():
            fabric.ours("ibcollect --fabric --db h.db --textfile m.prom")
            return re.search(rf'managers\{{state="standby".* {count}\n', (fabric.directory / "m.prom").read_text())

        wait_until(has_them, f"{count} standbys")

    with with_manager(fattree(2, 8)) as fabric:
        fabric.managers.append(Manager(fabric, "H-0002c90300100070", priority=1).start(until="Entering STANDBY"))
        sample_until(1)
        assert managers() == []

        fabric.managers[1].kill()
        sample_until(0)
        assert managers() == [
            (
                "sm-standby",
                "warning",
                "the master on node00000 has no standby any more: no subnet manager runs on node00007",
            )
        ]


@pytest.fixture(scope="module")
def railed():
    """Its switches have a QM9700's labels. We are gpu1, on port 3 of leaf10."""
    shape = rail_tree(racks=2, rails=2, hosts=3, spines=2)
    for node in shape.nodes:
        node.ports += node.is_switch
        node.name = re.sub(r"gpu6 mlx5_(\d)", r"gpu6 ibp\g<1>s0", node.name)
    with Fabric(shape.text()) as fabric:
        yield fabric


@pytest.mark.parametrize(
    "command",
    [
        "ibportstate --node leaf20 {}",
        "smpquery pi --node leaf20 {}",
        "perfquery --xmtdisc --node leaf20 1,{}",
        "ibfindnodesusing leaf20 {}",
        "ibtopo drain leaf20 {}",
        "ibisolate leaf20 {} --ledger none",
        "saquery PIR leaf20/{}",
    ],
)
def test_a_label_stands_for_its_port(railed, command):
    label = "1-2-2" if "saquery" in command else "1/2/2"
    by_label, by_number = (railed.ours(command.format(port)) for port in (label, 4))
    assert by_number.out and (by_label.status, by_label.out) == (by_number.status, by_number.out)
    assert re.search("has no port", railed.ours(command.format(label.replace("2", "99", 1))).err)


def test_a_label_stands_for_its_port_in_the_vendors_classes_and_the_history(railed):
    for _ in range(2):
        railed.ours("ibcollect --fabric --db h.db").ok()
    by_label, by_number = (railed.ours(f"ibhistory port leaf20 {port} --db h.db").ok().out for port in ("1/2/2", 4))
    assert by_label == by_number

    with railed.firmware("canned", mad_class=0x21, offset=64, answers={}, others_as_usual=True):
        for command in ("ibccconfig SP --node leaf20 {} 1 0 5 0 0 --dry-run", "ibccquery SP --node leaf20 {}"):
            by_label, by_number = (railed.ours(command.format(port) + " -t 50") for port in ("1/2/2", 4))
            assert (by_label.status, by_label.out, by_label.err) == (by_number.status, by_number.out, by_number.err)


def test_ibtracert_traces_each_rail(railed):
    def ends(hosts):
        traces = railed.ours("ibtracert --json --node {} --node {}".format(*hosts)).ok().json["traces"]
        return [(trace["hops"][0]["name"], trace["hops"][-1]["name"]) for trace in traces]

    assert ends(["gpu2", "gpu5"]) == [("gpu2 mlx5_0", "gpu5 mlx5_0"), ("gpu2 mlx5_1", "gpu5 mlx5_1")]
    assert ends(["gpu2", "gpu6"]) == [("gpu2 mlx5_0", "gpu6 ibp0s0"), ("gpu2 mlx5_1", "gpu6 ibp1s0")]
    assert ends(["'gpu2 mlx5_1'", "gpu5"]) == [("gpu2 mlx5_1", "gpu5 mlx5_0"), ("gpu2 mlx5_1", "gpu5 mlx5_1")]


def test_hosts_may_be_given_by_address(fresh):
    def job(hosts):
        run = fresh.ours(["ibdoctor", "--window", "1ms", "--hosts", hosts])
        return run.status, re.sub(r"in [\d.]+ m?s", "", run.out), run.err

    assert job("0x0002c90300100071,fe80::2:c903:10:91,node00009") == job("node00007,node00009")
    status, _, errors = job("node00003,127.0.0.9")
    assert status == 3 and "not known which host has the address '127.0.0.9'" in errors
