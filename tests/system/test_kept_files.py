"""Files that a release has written open whole. kept.py wrote them, in the states that scenes.py and sick.py set up."""
import gzip
import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from kept import ALWAYS, RELEASE, SYSFS_ROOT, history_records, reading, rows, without_wording
from lab import LAB, Fabric, execute
from monitoring import series
from scenes import COUNTERS, DRIVER_COUNTERS, OTHER_SWITCH, SWITCH, local_devices, neighbour_table

SW1 = "MF0;sw#1 - a:MQM/U1"
# What the second release made of the kinds of file that it added.
READINGS = json.loads(gzip.decompress((RELEASE / "kept-2/readings.json.gz").read_bytes()))
SINCE_THE_SECOND = pytest.mark.parametrize("kept", ["kept-2"], indirect=True)


@pytest.fixture(params=["kept-1", "kept-2"])
def kept(request, tmp_path):
    return shutil.copytree(RELEASE / request.param, tmp_path / "kept")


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

    then = [(view, without_wording(json.loads(old))) for view, old in then]
    return [old for view, old in then if not any(view == name and within(old, new) for name, new in now)]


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
    written = {row["time_ms"] for row in rows(kept / "addresses.db", "sighting")}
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
    assert {round(datetime.fromisoformat(it["time"]).timestamp() * 1000) for it in seen[:3]} == written


def of_this_boot(path, sysfs_root=""):
    """A baseline counts only in the boot that wrote it, and only if it is from the past."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    text = re.sub(r'(?<="boot_id": ")[^"]+', boot, path.read_text().replace(SYSFS_ROOT, str(sysfs_root)))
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
    state = of_this_boot(kept / "ibdoctor.json", sysfs.root)
    run = execute(f"ibdoctor --local --json --only counters --state {state} --sysfs-root {sysfs.root}")
    assert growth_found(run) == [7], run.json["findings"]


@pytest.mark.parametrize("grown, checks", [(0, set()), (10**9, {"congestion", "congestion-notifications"})])
def test_a_baseline_has_the_counters_of_congestion(kept, sysfs, grown, checks):
    local_devices(sysfs)
    for name in ("port_xmit_wait", "np_cnp_sent"):
        (file,) = sysfs.root.glob(f"class/infiniband/*/ports/1/*counters/{name}")
        file.write_text(f"{int(file.read_text()) + grown}\n")
    options = f"--wait-ticks 1 --notifications 1 --state {of_this_boot(kept / 'ibdoctor.json', sysfs.root)}"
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


@SINCE_THE_SECOND
@pytest.mark.parametrize("command", READINGS["commands"])
def test_a_file_gives_the_same_findings_and_records(kept, command):
    then = READINGS["commands"][command]
    now = reading(kept, command, then)
    if "findings" in now:  # a new check may find more
        now["findings"] = [finding for finding in now["findings"] if finding["check"] in READINGS["checks"]]

    for member, old in then.items():
        assert old, f"the release read no {member}"
        assert within(old, now[member]), f"{member} was {old}, and is {now[member]}"


@SINCE_THE_SECOND
def test_an_acknowledgement_holds_and_outlives_another(kept):
    def acknowledged():
        findings = execute(doctor + " --json", cwd=kept).json["findings"]
        return {it["check"]: it["acknowledged"]["reason"] for it in findings if "acknowledged" in it}

    doctor = "ibdoctor --load-cache fabric.gz --acks acks.json"
    assert acknowledged() == {"cable-light": "ordered"}

    (hot,) = (it["id"] for it in READINGS["commands"][doctor]["findings"] if it["check"] == "overheating")
    execute(f"{doctor} --ack {hot} --for 1d --reason fan", cwd=kept).ok()
    assert acknowledged() == {"cable-light": "ordered", "overheating": "fan"}


@SINCE_THE_SECOND
def test_saved_findings_are_not_new(kept):
    answer = execute("ibdoctor --json --load-cache fabric.gz --new-since findings.json", cwd=kept).json
    assert [it for it in answer["findings"] if it["check"] in READINGS["checks"]] == answer["cleared"] == []


@SINCE_THE_SECOND
def test_a_textfile_goes_on_from_its_totals(kept, fabric):
    then = series((kept / "fabric.prom").read_text())
    fabric.plant(SWITCH, 3, SymbolErrorCounter=5 + 100)
    fabric.ours(f"ibcollect --fabric --lean --textfile {kept}/fabric.prom").ok()
    now = series(re.sub(r',(end|label|uplink_label)="[^"]*"', "", (kept / "fabric.prom").read_text()))  # later labels

    errors = 'infiniband_switch_port_symbol_error_total{guid="0x0000000000001000",port="3"}'
    assert (then[errors], now[errors]) == (75, 175)
    assert [name for name in then if name not in now or "_total{" in name and now[name] < then[name]] == []


def made_just_now(path, member):
    """A file that only saves work counts only while it is recent."""
    now = datetime.utcnow().isoformat(timespec="milliseconds") + "Z"
    path.write_bytes(re.sub(rf'(?<="{member}":")[^"]+'.encode(), now.encode(), path.read_bytes(), count=1))


@SINCE_THE_SECOND
def test_the_last_cable_readings_are_used_and_the_gauges_stay(kept, fabric):
    made_just_now(kept / "cables.db.cables", "time")
    ends = json.loads((kept / "cables.db.cables").read_text())["ends"]
    files = f"--db {kept}/cables.db --retain 99y --thin-after 99y --textfile new.prom"
    assert fabric.ours(f"ibcollect --fabric --cables {files}").ok().wire["other"] == 0

    serials = re.findall(r'^infiniband_cable_info\{.*serial="(.*?)"', (fabric.directory / "new.prom").read_text(), re.M)
    assert len(set(serials)) == 14 and set(serials) <= {end["module"]["serial"] for end in ends}
    assert within(READINGS["gauges"], rows(kept / "cables.db", "gauge"))


@SINCE_THE_SECOND
def test_the_last_topology_stands_in_for_a_busy_manager(kept, fabric):
    made_just_now(kept / "cables.db.subnet", "found")
    sample = fabric.ours(f"ibcollect --fabric --json -t 50 --db {kept}/cables.db", WIRE_TABLE_MS=60000).json
    assert "topology_time" in sample and [port["answered"] for port in sample["ports"]] == [True] * 14
