"""The past as it was: the links that a job could have used, and what has changed since."""
import random
import re
import shutil
import sqlite3
import subprocess
import time
import zlib
from contextlib import closing

import pytest

from lab import BIN, LAB, ROOT, Fabric, execute
from managers import with_manager
from rerouting import await_links, tables_of
from test_collect import HOST, LEAF, LEAF_GUID, view
from test_doctor import LEAF2, TREE, doctor, rewired, warnings
from test_kept_files import lost_records
from test_monitor import COLLECT, exchange_two_leaves, story

JOB = "node00005,node00009"  # on leaves 1 and 2 of the first pod


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("files", [["h.db"], ["1.db", "2.db", "3.db"]], ids=["whole", "shards"])
def test_the_uplink_that_killed_a_job_is_found_though_no_route_uses_it_now(fresh, files):
    def collect():
        for shard, name in enumerate(files, 1):
            fresh.ours(f"ibcollect --fabric --db {name} --shard {shard}/{len(files)}").ok()

    collect()
    fresh.plant(LEAF, 7, SymbolErrorCounter=900)
    fresh.plant("S-0002c90300a00030", 7, SymbolErrorCounter=800)  # on none of the job's paths
    collect()
    fresh.console(f'Unlink "{LEAF}"[7]')
    await_links(fresh, 190)
    collect()

    options = f"--hosts {JOB}" + "".join(" --db " + name for name in files)
    cable = ("pod00-leaf01:7", "pod00-spine02:2")
    assert warnings(doctor(fresh, options)) == [("link-errors", *cable), ("link-lost", *cable)]

    report = fresh.ours(f"ibhistory --json {options}").ok().json
    assert [(each["name"], each["port"]) for each in report["error_growth"]] == [("pod00-leaf01", 7)]
    assert ("down", "pod00-leaf01", 7) in [(each["event"], each["name"], each["port"]) for each in report["events"]]

    changes = fresh.ours(f"ibhistory changes --json {options}").ok().json["changes"]
    assert [each["change"] for each in changes] == ["link_down", "routes"]


def stored_tables(path, runs_back):
    """As docs/history.md tells."""
    tables = {guid: zlib.decompress(ports) for guid, ports in query(path, "SELECT guid, ports FROM forwarding")}
    for guid, difference in query(path, "SELECT guid, difference FROM rerouting ORDER BY run DESC") * runs_back:
        bits = zlib.decompress(difference)
        tables[guid] = bytes(a ^ b for a, b in zip(tables[guid].ljust(len(bits), b"\xff"), bits))
    return {guid: {lid: port for lid, port in enumerate(table) if port != 255} for guid, table in tables.items()}


def test_routes_are_read_on_a_sign_of_change_and_stored_as_differences(fresh):
    before = tables_of(fresh)
    assert [fresh.ours(COLLECT).ok().wire["tables"] for _ in range(3)] == [4 + 20, 4, 4]

    fresh.console(f'Unlink "{LEAF}"[7]')
    await_links(fresh, 190)
    run = fresh.ours(COLLECT).ok()
    after = tables_of(fresh)

    moved = sum(before[guid][lid] != port for guid, table in after.items() for lid, port in table.items())
    assert story(fresh) == [
        ("link_down", 'the link from "pod00-leaf01" port 7 to "pod00-spine02" port 2 went down'),
        ("routes", f"{moved} routes moved"),
    ]
    assert [stored_tables(fresh.directory / "h.db", runs_back) for runs_back in (0, 1)] == [after, before]
    assert run.wire["smp"] == 0 and run.wire["sets"] == 0


def test_a_flapping_link_costs_only_six_readings_of_the_routes(fresh):
    readings = 0
    for flap in range(9):
        readings += fresh.ours(COLLECT).ok().wire["tables"] > 20
        fresh.console(f'{"ReLink" if flap % 2 else "Unlink"} "{HOST}"')
        await_links(fresh, 192 if flap % 2 else 190)
    assert readings == 6


# ibsim cannot disable a port, so a first port that is down says that it is: in its PortInfo, and in its record.
DISABLED = """
    from firmwares import registers

    def amend(request, answer, **options):
        starts = [64] if (request.mad_class & 0x7F, request.attribute, request.modifier & 0xFF) == (1, 0x15, 1) else []
        if (request.mad_class, request.attribute) == (3, 0x12):
            starts = [start for start in range(60, len(answer) - 63, 72) if answer[start - 2] == 1]

        for start in starts:
            if answer and answer[start + 32] & 0x0F == 1:
                answer[start + 33] = 0x30 | answer[start + 33] & 0x0F
        return registers.amend(request, answer, **options)"""


def test_a_day_of_maintenance_is_told_in_order_by_the_history_and_between_two_bundles():
    def look(bundle=None, **firmware):
        with fabric.firmware(DISABLED, serial="OLD", **firmware):
            fabric.ours(COLLECT + " --cables --cables-every 1ms").ok()
            if bundle:
                doctor(fabric, f"--routes --cables --bundle {bundle}")

    with with_manager(TREE) as fabric:
        look("old.gz")
        exchange_two_leaves(fabric)
        look()

        switches = [int(lid) for lid in re.findall(r" lid (\d+)", fabric.stock("ibswitches").out)]
        new = {"nodes": {lid: {"release": 2000} for lid in switches}}
        look(**new)

        new["ports"] = {(fabric.lid(LEAF_GUID), 2): {"serial": "NEW"}}
        look(**new)

        fabric.console(f'Unlink "{LEAF2}"[1]')
        await_links(fabric, 190)
        look("new.gz", **new)

        told = [each for each in story(fabric) if each[0] not in ("routes", "manager_restart")]
        between = execute("ibdoctor --json --load-cache new.gz --expect old.gz", cwd=fabric.directory).json["findings"]
        assert view(fabric, "changes --since " + time.strftime("%A"), "changes", "change", "text") == story(fabric)

    assert [kind for kind, _ in told] == ["lid", "firmware", "module", "disabled"]
    assert told[1][1] == "new firmware on 20 switches: 27.2012.2000, in place of 27.2012.1010"
    assert told[3][1] == '"pod00-leaf02" port 1, toward "node00008 mlx5_0" port 1, was disabled'

    notes = [each["evidence"] for each in between if each["check"] == "fabric-changed"]
    assert {text for _, text in told[:3]} < set(notes) and len(notes) == 5
    assert notes[0].endswith("was disabled") and notes[-1].endswith("routes moved")


def test_a_link_that_comes_back_slower_is_one_line(tmp_path):
    slow = rewired(TREE, ((LEAF, 7), ("S-0002c90300b00020", 2)), rate="1xHDR")
    for topology in (TREE, slow):
        with Fabric(topology) as fabric:
            fabric.ours(f"ibcollect --fabric --skip-routes --db {tmp_path}/h.db").ok()

    fabric.directory = tmp_path
    (text,) = [text for kind, text in story(fabric) if kind != "manager_restart"]
    assert text.endswith('"pod00-spine02" port 2 came back slower: 50 Gb/s, where it had 200')


def test_one_sample_tells_nothing_of_changes(sysfs, tmp_path):
    sysfs.port("mlx5_0", counters__symbol_error=1)
    for status, text in ((1, "Not known yet.\n"), (0, "Nothing has changed.\n")):
        execute(f"ibcollect --sysfs-root {sysfs.root} --db h.db", cwd=tmp_path).ok()
        run = execute("ibhistory changes --db h.db", cwd=tmp_path)
        assert (run.status, run.out) == (status, text)


@pytest.mark.parametrize("release", ["kept-1", "kept-2"])
def test_an_upgrade_that_is_killed_leaves_the_history_whole(sysfs, tmp_path, release):
    sysfs.port("mlx5_9", counters__symbol_error=1)
    command = [BIN / "ibcollect", *f"--sysfs-root {sysfs.root} --db history.db --retain 99y --thin-after 99y".split()]
    chance, versions = random.Random(1), set()

    # The upgrade follows the making of the lock file at once.
    for attempt in range(30):
        kept = shutil.copytree(ROOT / "tests/release" / release, tmp_path / str(attempt))
        with subprocess.Popen(command, cwd=kept) as collector:
            while not (kept / "history.db.lock").exists():
                assert collector.poll() is None or (kept / "history.db.lock").exists()
            time.sleep(chance.uniform(0, 0.0005 * attempt))
            collector.kill()

        versions |= set(query(kept / "history.db", "PRAGMA user_version"))
        subprocess.run(command, cwd=kept, check=True)
        assert query(kept / "history.db", "PRAGMA integrity_check") == [("ok",)]
        assert query(kept / "history.db", "PRAGMA user_version") == [(3,)] and lost_records(kept) == []
    assert versions <= {(int(release[-1]),), (3,)}


def test_the_ports_of_an_old_history_join_their_fabric(tmp_path):
    kept = shutil.copytree(ROOT / "tests/release/kept-2", tmp_path / "kept")
    collect = f"ibcollect --fabric --json --db {kept}/history.db --retain 99y --thin-after 99y --keep-vanished 99y"
    with Fabric(re.sub("0002c903", "0002c803", TREE)) as stranger, Fabric((LAB / "odd.topo").read_text()) as fabric:
        assert stranger.ours(collect).ok().json["vanished"] == []
        fabric.ours(collect + " --fabric-name odd").ok()

    assert query(kept / "history.db", "SELECT DISTINCT fabric FROM ports WHERE id <= 16 AND host IS NULL") == [("odd",)]
