"""Files that the first release has written open whole. kept.py wrote them, in the states that scenes.py sets up."""
import json
import re
import shutil
from pathlib import Path

import pytest

from kept import ALWAYS, history_records, rows
from lab import LAB, ROOT, Fabric, execute
from scenes import COUNTERS, DRIVER_COUNTERS, OTHER_SWITCH, SWITCH, local_devices, neighbour_table

SW1 = "MF0;sw#1 - a:MQM/U1"


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(ROOT / "tests/release/kept-1", tmp_path / "kept")


@pytest.fixture
def fabric():
    with Fabric((LAB / "odd.topo").read_text()) as untouched:
        yield untouched


def within(old, new):
    """Whether `new` has every field of `old`, with the same value."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(name in new and within(old[name], new[name]) for name in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(within, old, new))
    return new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old)


def lost_records(kept, prefix=""):
    """The records that the release has read from its history, and that today's tools do not."""
    now = history_records(kept / "history.db")
    then = [line.split(" ", 1) for line in (kept / "history.txt").read_text().splitlines() if line.startswith(prefix)]
    assert len(then) > 50
    return [old for view, old in then if not any(view == name and within(json.loads(old), new) for name, new in now)]


def growth(kept):
    report = execute(f"ibhistory errors --db {kept}/history.db {ALWAYS} --json").ok().json
    return report["samples"], {(it["name"], it["port"], it["counter"]): it["growth"] for it in report["error_growth"]}


GROWTH = {
    (SW1, 3, "symbol_error"): 7 + 5,
    ("host#B - x", 2, "link_downed"): 10,
    ("sw2", 2, "transmit_discards"): 65535,
    ("old mlx5_0", 1, "symbol_error"): 4,
    ("old mlx5_1", 1, "packet_seq_err"): 9,
}


def test_a_history_gives_every_record(kept):
    assert growth(kept) == (6, GROWTH)
    assert lost_records(kept) == []
    assert [len(rows(kept / "history.db", view)) for view in ("ports", "samples", "events")] == [16, 59, 28]


def test_a_history_goes_on_from_its_last_readings(kept, fabric, sysfs):
    collect = f"ibcollect --db {kept}/history.db --host old --retain 99y --thin-after 99y --json "
    fabric.plant(SWITCH, 3, SymbolErrorCounter=5 + 100, PortXmitWait=5000 + 1)
    fabric.plant(OTHER_SWITCH, 2, PortXmitDiscards=2)  # the last run had cleared it
    totals = {(it["name"], it["port"]): it["totals"] for it in fabric.ours(collect + "--fabric").ok().json["ports"]}
    assert (totals[SW1, 3]["symbol_error"], totals[SW1, 3]["transmit_wait_ticks"]) == (182, 5001)
    assert (totals["sw2", 2]["transmit_discards"], totals["host#B - x", 2]["link_downed"]) == (65537, 10)

    # Lower than they were, so that they count from 0 whether or not this is the boot that wrote the file.
    sysfs.port("mlx5_0", counters__symbol_error=1, counters__port_xmit_data=1)
    sysfs.port("mlx5_1", link_layer="Ethernet", hw_counters__packet_seq_err=2)
    first = execute(f"{collect} --sysfs-root {sysfs.root}").ok().json["ports"][0]
    assert (first["totals"]["symbol_error"], first["totals"]["transmit_data_bytes"]) == (26, 4 * 3002)

    more = dict(zip(GROWTH, (100, 0, 2, 1, 2)))
    assert growth(kept) == (8, {place: GROWTH[place] + more[place] for place in GROWTH})
    assert lost_records(kept, ("sql-samples", "sql-events")) == []
    assert len(rows(kept / "history.db", "ports")) == 16


def test_every_address_is_remembered_and_more_can_be_learnt(kept, fresh):
    def last_seen(*hosts):
        (fresh.directory / "table").write_text("")
        run = fresh.ours(f"{reach} --json " + " ".join(f"10.0.0.{host}" for host in hosts))
        return [{"guid": it["guid"], **it["last_seen"]} for it in run.json["results"]]

    reach = f"ibreach --state {kept}/addresses.db --neighbors table"
    (fresh.directory / "table").write_text(neighbour_table(2))
    fresh.ours(reach + " --learn").ok()
    names = ("guid", "name", "switch_guid", "switch_name", "switch_port")
    seen = last_seen(1, 6, 31, 2)
    assert [tuple(it[name] for name in names) for it in seen] == [
        ("0x0002c90300100011", "node00001 mlx5_0", "0x0002c90300a00000", "pod00-leaf00", 2),
        ("0x0002c90300100061", "node00006 mlx5_0", "0x0002c90300a00010", "pod00-leaf01", 3),
        ("0x0002c903001001f1", "node00031 mlx5_0", "0x0002c90300a00070", "pod01-leaf03", 4),
        ("0x0002c90300100021", "node00002 mlx5_0", "0x0002c90300a00000", "pod00-leaf00", 3),
    ]
    assert [it["time"] for it in seen[:3]] == ["2026-12-25T17:20:09.065Z"] * 3


def of_this_boot(path):
    """A baseline counts only in the boot that wrote it, and only if it is from the past."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    text = re.sub(r'(?<="boot_id": ")[^"]+', boot, path.read_text())
    path.write_text(re.sub(r'(?<="since_boot_ms": )\d+', "1", text))
    return path


def growth_found(run):
    """The amounts in the evidence of ibdoctor's findings."""
    return [int(amount) for it in run.json["findings"] for amount in re.findall(r"\+(\d+)", it["evidence"])]


# No finding tells how much these have grown.
UNSEEN = re.compile("_data|_packets|_wait|_cnp_|_remote_|_relay_|VL15|out_of_buffer")


@pytest.mark.parametrize("name", [name for name in {**COUNTERS, **DRIVER_COUNTERS} if not UNSEEN.search(name)])
def test_a_baseline_has_each_error_counter(kept, sysfs, name):
    local_devices(sysfs)
    (file,) = sysfs.root.glob(f"class/infiniband/*/ports/1/*counters/{name}")
    file.write_text(f"{int(file.read_text()) + 7}\n")
    state = of_this_boot(kept / "ibdoctor.json")
    run = execute(f"ibdoctor --local --json --only counters --state {state} --sysfs-root {sysfs.root}")
    assert growth_found(run) == [7], run.json["findings"]


@pytest.mark.parametrize("grown, checks", [(0, set()), (10**9, {"congestion", "congestion-notifications"})])
def test_a_baseline_has_the_counters_of_congestion(kept, sysfs, grown, checks):
    local_devices(sysfs)
    for name in ("port_xmit_wait", "np_cnp_sent"):
        (file,) = sysfs.root.glob(f"class/infiniband/*/ports/1/*counters/{name}")
        file.write_text(f"{int(file.read_text()) + grown}\n")
    options = f"--wait-ticks 1 --notifications 1 --state {of_this_boot(kept / 'ibdoctor.json')}"
    run = execute(f"ibdoctor --local --json --only counters {options} --sysfs-root {sysfs.root}")
    assert {it["check"] for it in run.json["findings"] if it["severity"] != "note"} == checks


def test_a_baseline_has_the_facing_port(kept, fabric):
    fabric.plant(SWITCH, 1, SymbolErrorCounter=47)
    run = fabric.ours(f"ibdoctor --local --json --only link-errors --state {of_this_boot(kept / 'ibdoctor-link.json')}")
    assert growth_found(run) == [7], run.json["findings"]


def test_a_saved_fabric_gives_every_node_and_cable(kept, fabric):
    loaded = execute(f"ibnetdiscover --json --load-cache {kept}/fabric.json").ok().json
    saved = json.loads((kept / "fabric.json").read_text())
    assert within(saved["nodes"], loaded["nodes"]) and within(saved["origin"], loaded["origin"])
    assert [(int(node["guid"], 16), node["type"], node["name"]) for node in loaded["nodes"]] == [
        (0x100, "ca", "hostA mlx5_0"),
        (0x200, "ca", "host#B - x"),
        (0x300, "router", "router one"),
        (0x1000, "switch", SW1),
        (0x2000, "switch", "sw2"),
    ]
    ends = [
        (int(node["guid"], 16), port["port"], int(port["peer"]["node_guid"], 16), port["peer"]["port"])
        for node in loaded["nodes"]
        for port in node["ports"]
        if "peer" in port
    ]
    cables = [(0x100, 1, 0x1000, 1), (0x100, 2, 0x2000, 1), (0x200, 2, 0x1000, 2), (0x300, 1, 0x2000, 2)]
    cables += [(0x1000, 3, 0x2000, 3), (0x1000, 4, 0x2000, 4), (0x1000, 5, 0x1000, 6)]
    assert sorted(ends) == sorted(cables + [cable[2:] + cable[:2] for cable in cables])
    everything = "--diffcheck sw,ca,router,port,lid,nodedesc"
    assert fabric.ours(f"ibnetdiscover --diff {kept}/fabric.json {everything}").ok().out == ""
