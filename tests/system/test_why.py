"""ibwhy on the simulated fabric, with a history. scripts/bench plays 200 of the seeded cases."""
import os
import random
import re

import pytest

import why_cases
from job_logs import Log, Rank, clock
from lab import Fabric, execute
from managers import with_manager
from shapes import NDR, Host, write
from why_cases import FAR_ENDS, KEYS, TREE, Job, backdate, own_end

UPLINK = "pod00-leaf01", 6


@pytest.fixture(scope="module")
def fabric():
    with Fabric(TREE) as running:
        yield running


@pytest.fixture
def job(fabric):
    made = Job(fabric, random.Random(1))
    made.log = Log("2.29")
    with made.undo:
        yield made


def places(run):
    return [{(end["name"], end.get("port")) for end in each["place"]} for each in run.json["suspects"]]


def outcome(run):
    return run.status, run.json["verdict"], run.json["network"]


def gaps(run):
    return "\n".join(run.json["not_looked_at"])


def test_the_seeded_cases():
    assert why_cases.play(range(3 * len(why_cases.KINDS))) == []


def test_the_answer_fits_a_screen_and_has_the_place_and_the_lines(job):
    with job.fabric.firmware("registers"):
        job.fabric.ours(f"ibcollect --fabric --cables --db {job.history}").ok()
    backdate(job.history, 300)
    job.count(UPLINK, LinkDownedCounter=2, SymbolErrorCounter=40)
    job.dies(job.pairs_over(UPLINK), least=5)

    run = job.ask(launcher="ibwhy")
    assert run.status == 1 and len(run.out.splitlines()) <= 24 and run.wire["sets"] == 0
    assert run.out.startswith("LINK: the link went down and came back, with SymbolErrorCounter +40\n")
    assert re.search(r'at "pod00-leaf01" \w+ port 6 serial SN\S+ <-> "pod00-spine01" \w+ port 2 serial SN', run.out)

    number, when = re.search(r"job\.log:(\d+)  (\S+ \S+)  gpu\d+ mlx5_0 -> gpu\d+: the peer did not", run.out).groups()
    lines = job.log.text.splitlines()
    assert when == clock(job.time) and int(number) == 1 + next(n for n, line in enumerate(lines) if "(12)" in line)


def test_a_cable_beside_the_route_counts_only_if_the_switches_may_choose_it(job):
    one, other = pair = job.ranks[8], job.ranks[24]
    beside = next(end for end in FAR_ENDS if end[0] == "pod00-leaf01" and end[1] > 4 and end not in job.route(*pair))
    job.count(beside, SymbolErrorCounter=9000)
    job.dies([(one, other)], dead=[rank.host for rank in job.ranks if rank.host != one.host])

    fixed = job.ask()
    assert places(fixed) == [] and fixed.json["verdict"] == "unknown" and len(fixed.json["bystanders"]) == 1
    with job.fabric.firmware("adaptive", enabled=True):
        assert places(job.ask()) == [{beside, FAR_ENDS[beside]}]
    assert places(job.ask("--offline")) == [{beside, FAR_ENDS[beside]}]


def test_the_network_is_healthy_only_as_far_as_the_history_goes(job):
    job.dies([], dead=["gpu05"])
    assert outcome(job.ask()) == (0, "application", "healthy")
    assert "The network was healthy" in job.ask(launcher="ibwhy").out

    backdate(job.history, 300)  # it now ends before the failure
    early = job.ask()
    assert outcome(early) == (1, "unknown", "unknown") and "at 0 of the 192 link ends" in gaps(early)

    shard = job.history = job.fabric.directory / "shard.db"
    for seconds in (4200, 0):
        job.fabric.ours(f"ibcollect --fabric --shard 1/2 --db {shard}").ok()
        backdate(shard, seconds)
    assert outcome(job.ask()) == (1, "unknown", "unknown")


def test_a_stuck_counter_keeps_the_network_from_being_cleared(job):
    job.count(UPLINK, SymbolErrorCounter=65535)
    job.sample()
    backdate(job.history, 3000)
    job.dies([], dead=["gpu05"])
    assert outcome(job.ask()) == (1, "unknown", "unknown")


def test_a_dead_peer_is_no_fault_of_the_network(job):
    victim = job.ranks[10]
    job.dies([pair for pair in job.pairs if pair[1] == victim], dead=[victim.host], least=3)
    run = job.ask()
    assert outcome(run) == (0, "host", "healthy") and run.json["suspects"][0]["host"] == victim.host

    # The log alone cannot tell the host from its cable.
    alone = job.fabric.ours("ibwhy --json --offline job.log")
    assert outcome(alone) == (1, "unknown", "unknown") and alone.json["suspects"][0]["host"] == victim.host
    assert "--db" in gaps(alone) and alone.wire.get("smp", 0) == 0

    job.log.write(victim, job.time - 31, f"{victim.host}:9:9 [0] enqueue.cc:1 NCCL WARN Cuda failure 'out of memory'")
    assert outcome(job.ask()) == (0, "application", "not_involved")


def test_a_host_that_hangs_with_its_links_up(job):
    keys = [KEYS[own_end(rank)[0]] for rank in job.ranks_of("gpu06")]
    job.fabric.console(*(f'Error "{key}"[1] 100' for key in keys))
    job.undo.callback(job.fabric.ours, "ibqueryerrors --clear-errors")
    job.undo.callback(job.fabric.console, *(f'Error "{key}"[1] 0' for key in keys))
    job.dies([(job.ranks[2], job.ranks[12])], dead=["gpu06"])

    run = job.ask()
    assert run.json["verdict"] == "host" and places(run) == [{("gpu06", None)}]


def test_a_link_that_went_down_after_the_last_sample_is_seen_live(job):
    job.dies(job.pairs_over(UPLINK), least=3)
    backdate(job.history, 120)
    job.pull(UPLINK)

    assert places(job.ask()) == [{UPLINK, FAR_ENDS[UPLINK]}]
    assert job.ask("--offline").json["verdict"] == "unknown"


def test_a_log_from_another_zone(job):
    job.log = Log("2.29", zone_hours=9)
    job.count(UPLINK, LinkDownedCounter=1)
    job.dies(job.pairs_over(UPLINK), least=4)

    guessed, told, wrong = (job.ask(options) for options in ("", "--zone +09:00", "--zone UTC"))
    assert places(guessed) == places(told) == [{UPLINK, FAR_ENDS[UPLINK]}] and wrong.json["verdict"] == "unknown"
    assert "UTC+09:00" in gaps(guessed) and "zone" not in gaps(told)


def test_a_log_without_times_says_which_time_it_took(job):
    job.log = Log("2.20")
    job.count(UPLINK, LinkDownedCounter=1)
    job.dies(job.pairs_over(UPLINK), dead=["gpu15"], least=4)
    job.log.lines = [line for line in job.log.lines if "Watchdog" not in line[2]]

    assert job.ask().json["verdict"] == "link" and "the file's time was used" in gaps(job.ask())
    before = job.ask("--since 3d --until 2d")
    assert before.json["verdict"] == "unknown" and "the time that you gave" in gaps(before)


def test_pods_are_mapped_to_their_hosts(job):
    victim = job.ranks[10]
    job.count(own_end(victim), LinkDownedCounter=1)
    job.dies(job.pairs_over(own_end(victim)), least=3)
    job.log.lines = [(*key, line.replace("gpu", "train-worker-")) for *key, line in job.log.lines if "OOB" not in line]
    assert "--host-map" in gaps(job.ask()) and "link" != job.ask().json["verdict"]

    rows = [f"train-worker-{rank.host[3:]}  0/1  Error  2 (5m ago)  3h  {rank.address}  {rank.host}.example.org  <none>"
            for rank in job.ranks]
    write(job.fabric.directory, {"pods": "\n".join(["NAME READY STATUS RESTARTS AGE IP NODE NOMINATED NODE", *rows])})
    assert places(job.ask("--host-map pods")) == [{own_end(victim), FAR_ENDS[own_end(victim)]}]


def test_a_port_event_in_the_log_leads_to_the_cable_without_a_history(fabric):
    log = Log("2.29")
    log.warn(Rank("gpu05", "mlx5_1"), 1e9, "NET/IB : mlx5_1:1 Got non-fatal async event: port error(10)")
    log.fail(Rank("gpu05", "mlx5_1"), Rank("gpu09"), 1e9 + 30)
    write(fabric.directory, {"event.log": log.text, "saved": fabric.ours("ibnetdiscover").ok().out})

    for run in (fabric.ours("ibwhy --json event.log"), fabric.ours("ibwhy --json --load-cache saved event.log")):
        assert outcome(run) == (1, "link", "faulty") and places(run) == [{("gpu05 mlx5_1", 1), ("pod01-leaf01", 2)}]


def test_a_lid_is_taken_as_it_was_then():
    with with_manager(TREE) as fabric:
        job = Job(fabric, random.Random(2), "ucx-dc", "none")
        victim, heir = job.ranks[10], job.ranks[20]
        job.dies([pair for pair in job.pairs if pair[1] == victim], dead=[victim.host], least=3)

        fabric.manager.kill()
        fabric.manager.exchange_lids(*(f"0x{int(KEYS[own_end(rank)[0]][2:], 16) + 1:016x}" for rank in (victim, heir)))
        fabric.manager.start()
        job.sample()

        assert [each["host"] for each in job.ask().json["suspects"]] == [victim.host]
        today = fabric.ours("ibwhy --json job.log")
        assert today.json["verdict"] == "unknown" and "may have moved" in gaps(today)


def test_a_missing_partition(tmp_path):
    """OpenSM makes all but the manager limited members, which cannot talk to each other."""
    (tmp_path / "partitions.conf").write_text("Default=0x7fff : ALL=limited, SELF=full ;\n")
    with Fabric(TREE, FABRIC_SM_OPTIONS=f"-P {tmp_path}/partitions.conf") as fabric:
        for peer, expected in (("gpu09", (0, "configuration", "not_involved")), ("gpu00", (1, "unknown", "unknown"))):
            log = Log("2.29")
            log.start(Rank(peer), 1e9)
            log.fail(Rank("gpu05"), Rank(peer), 1e9 + 30)
            (fabric.directory / "job.log").write_text(log.text)

            run = fabric.ours("ibwhy --json job.log")
            assert outcome(run) == expected and run.json.get("cause") == ("partition" if peer == "gpu09" else None)


def test_on_roce_a_hosts_own_history_names_its_cable_and_clears_nothing(tmp_path):
    adapter = Host(tmp_path / "sys").adapter("mlx5_3", NDR, roce=True)
    collect = f"ibcollect --sysfs-root {tmp_path}/sys --host gpu07 --db {tmp_path}/gpu07.db"
    execute(collect).ok()
    backdate(tmp_path / "gpu07.db", 300)

    def ask():
        execute(collect).ok()
        log, gids = Log("2.29"), "localGid ::ffff:198.51.100.7 remoteGids::ffff:198.51.100.9"
        log.fail(Rank("gpu07", "mlx5_3"), Rank("gpu09"), os.stat(tmp_path / "gpu07.db").st_mtime - 20)
        (tmp_path / "log").write_text(log.text.replace("  hca", f" {gids} hca"))
        return execute(f"ibwhy --json --zone UTC --db {tmp_path}/gpu07.db {tmp_path}/log")

    clean = ask()
    assert outcome(clean) == (1, "unknown", "unknown") and "Ethernet switches" in gaps(clean)
    assert "On gpu07, test the path with: ibmesh -C mlx5_3 198.51.100.9" in clean.json["next_step"]

    backdate(tmp_path / "gpu07.db", 100)
    write(adapter.port, {"counters/link_downed": 1})
    assert places(ask()) == [{("gpu07 mlx5_3", 1)}]
