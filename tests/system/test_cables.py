"""Cables: NVIDIA's registers on the simulated fabric, their place in the other tools, and front-panel labels."""
import csv
import io
import re
import subprocess
from pathlib import Path

import pytest

import scoreboard
from browser import Browser
from lab import ROOT, Fabric, execute
from monitoring import series
from rerouting import await_links
from shapes import Cabling
from test_collect import HOST, HOST_GUID, LEAF, LEAF_GUID, events
from test_doctor import doctor, warnings

NEAR, FAR = "pod00-leaf01:2", "node00005 mlx5_0:1"
DIM, WEAK = {"rx": [900, 900, 250, 900]}, {"tx": [1200, 1200, 330, 1200]}


@pytest.fixture(scope="module")
def lids(tree):
    return tree.lid(LEAF_GUID), tree.lid(HOST_GUID)


def cable(fabric, arguments="pod00-leaf01 2"):
    (found,) = fabric.ours("ibcable --json -t 200 " + arguments).ok().json["cables"]
    return found


@pytest.mark.parametrize("kind", ["switch", "hca"])
def test_each_field_lies_where_nvidias_layout_file_says(kind):
    theirs = Path(f"/usr/share/mstflint/prm_dbs/{kind}/ext/register_access_table.adb").read_text(errors="replace")
    ours, compared = (ROOT / "libdiag/query/cable/layouts.hpp").read_text(), 0
    for node, body in re.findall(r"^namespace (\w+) \{(.*?)^\}", ours, re.M | re.S):
        layout = re.search(rf'<node name="{node}_ext".*?</node>', theirs, re.S)
        for name, form, arguments in re.findall(r"Field (\w+) = (\w+)\((.*)\)", body) if layout else []:
            place = re.search(rf'<field name="{name}".*?offset="(\w+)\.(\d+)".*?size="(\w+)\.(\d+)"', layout[0], re.S)
            word, low, size, size_bits = (int(it, 16) if "x" in it else int(it) for it in place.groups())
            expected = [word, size] if form == "octets" else [word, low + 8 * size + size_bits - 1, low]
            assert [int(it, 0) for it in arguments.split(",")] == expected, f"{node}.{name}"
            compared += 1
    assert compared >= ours.count("Field ") - (9 if kind == "switch" else 10)
    for name, number in re.findall(r"(\w+) = (0x[59]0\w\w)", ours) if kind == "switch" else []:
        assert re.search(rf'<field name="{name.upper()}"[^\n]*{number}|{name.upper()}={number}', theirs, re.I), name


@pytest.mark.parametrize("quirk", [{}, {"microwatts": "ignored"}, {"microwatts": "refused"}, {"busy": True}, None])
def test_each_kind_of_firmware_gives_the_same_cable(tree, lids, quirk):
    with tree.firmware("registers", **({"by_local_port": [lids[0]]} if quirk is None else quirk)):
        found = cable(tree)
        everything = tree.ours("ibcable --json").ok()
    assert len(everything.json["cables"]) == 96 and everything.json["findings"] == [] and everything.wire["sets"] == 0
    assert [end["module"]["serial"] for end in found["ends"]] == [f"SN{lids[0]}-2", f"SN{lids[1]}-1"]
    near = found["ends"][0]
    assert (near["fec"], near["ber"]) == ("RS(544,514)", {"raw": 3e-9, "effective": 0, "symbol": 0})
    assert (near["module"]["celsius"], near["module"]["volts"], near["firmware"]) == (45, 3.3, "27.2012.1010")
    received = 1 if quirk and "microwatts" in quirk else 0.9
    assert [(lane["receive_mw"], lane["bias_ma"]) for lane in near["module"]["lanes"]] == [(received, 7)] * 4


@pytest.mark.parametrize("microwatts", ["", "ignored"])
@pytest.mark.parametrize(
    "near, far, expected, words",
    [
        (DIM, {}, ("cable-light", NEAR, FAR), "it is the fibre"),
        ({}, {"rx": [60] * 4, "raw": (2, 4)}, ("cable-light", FAR, NEAR), "it is the fibre"),
        (DIM, WEAK, ("cable-light", FAR, NEAR), "it is that module"),
        ({}, {"raw": (2, 5)}, ("cable-ber", FAR, NEAR), "raw BER of 2e-05"),
        ({"celsius": 83}, {}, ("overheating", NEAR, FAR), "83 C"),
    ],
)
def test_a_fault_is_found_at_the_right_end(tree, lids, near, far, expected, words, microwatts):
    with tree.firmware("registers", ports={(lids[0], 2): near, (lids[1], 1): far}, microwatts=microwatts):
        run = doctor(tree, "--cables --only optics")
        worst = cable(tree, "--worst 1")
    assert warnings(run) == [expected] and words in run.json["findings"][0]["evidence"] and run.wire["sets"] == 0
    serials = {f"SN{lids[0]}-2", f"SN{lids[1]}-1"}
    assert {end["serial"] for end in run.json["findings"][0]["place"]} == serials
    assert {end["module"]["serial"] for end in worst["ends"]} == serials


def test_the_cables_part_of_the_scoreboard(tree):
    assert scoreboard.play_cables(tree, range(len(scoreboard.CABLE_FAULTS))) == []


def test_copper_and_the_other_half_of_a_twin_module_are_no_fault(tree, lids):
    twin = {"tx": [1200] * 8, "rx": [0] * 4 + [800] * 4}
    with tree.firmware("registers", ports={(lids[0], 2): twin, (lids[1], 1): {"copper": True}}):
        near, far = (end["module"] for end in cable(tree)["ends"])
        assert warnings(doctor(tree, "--cables --only optics")) == []
    assert [lane["receive_mw"] for lane in near["lanes"]] == [0.8] * 4
    assert (far["type"], far["length_m"], far["lanes"], far.get("celsius")) == ("copper", 3, [], None)


def test_firmware_that_refuses_is_no_fault_and_one_that_stays_busy_is_told(tree, lids):
    with tree.firmware("registers", refusing=[lids[1]]):
        assert cable(tree)["ends"][1]["unread"]["cause"] == "unsupported"
        assert "not supported" in tree.ours("ibcable -t 200 node00005").ok().out
        assert doctor(tree, "--cables --only optics").ok().json["findings"] == []
    with tree.firmware("registers", stuck=[lids[0]]):
        run = tree.ours("ibcable --json -t 100")
    assert run.status == 1 and [error["node_name"] for error in run.json["errors"]] == ["pod00-leaf01"]


def test_a_node_without_registers_shows_its_fec_counters(tree):
    counters = """
        def amend(request, answer):
            is_wanted = (request.mad_class, request.attribute) == (4, 0x1F)
            return request.answer(64 + 44, bytes([0, 0, 0, 9, 0, 0, 0, 1])) if is_wanted else answer"""
    with tree.firmware(counters):
        assert [end["corrected_blocks"] for end in cable(tree)["ends"]] == [10, 10]
    assert "corrected_blocks" not in cable(tree)["ends"][0]


def test_keys_serials_limits_and_csv(tree, lids):
    (tree.directory / "keys").write_text(f"{LEAF_GUID} 0x77\r\n")
    (tree.directory / "limits").write_text("\ufeffOurs;\r\nspeed;FEC opcode;Pre-FEC BER Error\r\nHDR;7;1,0E-09\r\n")
    with tree.firmware("registers", key=0x77):
        assert ["module" in end for end in cable(tree, "--vendor-key-file keys pod00-leaf01 2")["ends"]] == [
            True,
            False,
        ]
        assert cable(tree, f"--vendor-key 0x77 --serial sn{lids[1]}-1")["ends"][0]["port"] == 2
        run = tree.ours("ibcable --vendor-key 0x77 --hosts node00005 --csv -d").ok()
        assert [row["raw_ber"] for row in csv.DictReader(io.StringIO(run.out))] == [
            "3e-09"
        ] * 2 and "0x77" not in run.err
        assert len(warnings(doctor(tree, "--cables --only optics --vendor-key 0x77 --ber-limits limits"))) == 96


@pytest.mark.parametrize("command", ["ibdoctor --window 1ms --routes", "ibcollect --fabric --json", "iblinkinfo"])
def test_nothing_sends_these_requests_unless_asked(tree, command):
    assert tree.ours(command).wire["other"] == 0


def test_a_down_link_has_its_reason_and_other_findings_a_serial(fresh):
    lid = fresh.lid(LEAF_GUID)
    fresh.plant(LEAF, 3, SymbolErrorCounter=65535)
    fresh.console(f'Unlink "{HOST}"')
    await_links(fresh, 190)
    with fresh.firmware("registers", ports={(lid, 2): {"reason": b"Signal not detected"}}):
        assert cable(fresh)["ends"][0]["down_reason"] == "Signal not detected"
        assert doctor(fresh, "--cables").json["findings"][0]["place"][0]["serial"] == f"SN{lid}-3"


def test_the_collector_reads_cables_less_often_and_sees_a_replacement(fresh):
    collect, place = "ibcollect --fabric --cables --db h.db --textfile m.prom", (fresh.lid(LEAF_GUID), 2)
    with fresh.firmware("registers"):
        assert [fresh.ours(collect).ok().wire["other"] > 0 for _ in range(2)] == [True, False]
    text = (fresh.directory / "m.prom").read_text()
    assert series(text)[f'infiniband_cable_receive_power_watts{{guid="{LEAF_GUID}",port="2",lane="4"}}'] == 0.0009
    subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)
    with fresh.firmware("registers", ports={place: {"serial": "NEW", **DIM}}):
        fresh.ours(collect + " --cables-every 1ms").ok()
        doctor(fresh, "--cables --db h.db --html page.html")
    assert events(fresh) == [("replaced", "pod00-leaf01", 2)]
    with Browser() as page:
        shown = page.open(fresh.directory / "page.html").click(".finding .places a").text()
        assert "Light received, weakest lane" in shown and "NEW" in shown
        assert "leaf01" in page.search("NEW").text("td")
    assert "eight readings" in fresh.ours("ibhistory cables --db h.db").err


@pytest.mark.parametrize(
    "name, ports, port, label",
    [("leaf", 65, 34, "1/17/2"), ("leaf", 65, 1, "1/1/1"), ("leaf", 129, 67, "1/17/2/1"), ("leaf", 64, 34, None)]
    + [("MF0;core:MCS9500/L01/U1", 65, 34, None)],
)
def test_a_port_has_its_front_panel_label(tmp_path, name, ports, port, label):
    fabric = Cabling()
    fabric.join(fabric.switch(name, ports), port, fabric.node("gpu1 mlx5_0", False, 1), 1)
    (tmp_path / "saved").write_text(fabric.text())
    command = f"ibtopo where gpu1 --load-cache {tmp_path}/saved"
    assert execute(command + " --json").json["ports"][0]["switch"].get("label") == label
    assert (f"{port} (label {label})" in execute(command).out) == bool(label)


@pytest.fixture(scope="module")
def twin_ports():
    """Two QM9700, of which the second is in split mode."""
    cabling = Cabling()
    cabling.leaves = [cabling.switch("whole", 65), cabling.switch("split", 129)]
    cabling.join(cabling.leaves[0], 9, cabling.leaves[1], 9)
    for number, (leaf, port, rate) in enumerate([(0, 1, "4xHDR"), (0, 2, "2xHDR"), (1, 3, "4xHDR"), (1, 6, "2xHDR")]):
        cabling.join(cabling.node(f"gpu{number} mlx5_0", False, 1), 1, cabling.leaves[leaf], port, rate)
    with Fabric(cabling.text()) as fabric:
        fabric.lids = {leaf.name: leaf.lid for leaf in cabling.leaves}
        yield fabric


@pytest.mark.parametrize(
    "switch, port, told, lanes",
    [
        ("whole", 1, None, [0, 1, 2, 3]),
        ("whole", 2, None, [4, 5, 6, 7]),
        ("split", 3, None, [4, 5, 6, 7]),
        ("split", 6, None, [2, 3]),
        ("whole", 1, [7, 6, 5, 4], [4, 5, 6, 7]),
        ("split", 6, [6, 7], [6, 7]),
        ("split", 3, [0, 0, 0, 0], [4, 5, 6, 7]),
    ],
)
def test_a_ports_lanes_are_those_that_the_switch_tells_or_else_its_model(twin_ports, switch, port, told, lanes):
    module = {"tx": [1200] * 8, "rx": [900 + lane for lane in range(8)], "lanes": told}
    ports = {(twin_ports.lids[switch], port): module}
    with twin_ports.firmware("registers", ports=ports, lacking=[] if told else [0x5002]):
        near = cable(twin_ports, f"{switch} {port}")["ends"][0]
    assert [round(1000 * lane["receive_mw"]) - 900 for lane in near["module"]["lanes"]] == lanes


def test_firmware_without_the_register_for_its_version_still_tells_it(tree):
    with tree.firmware("registers", lacking=[0x9020, 0x900A]):
        run = tree.ours("ibcable --json -t 200 pod00-leaf01 2").ok()
    assert run.json["cables"][0]["ends"][0]["firmware"] == "31.2014.2084" and run.wire["sets"] == 0
