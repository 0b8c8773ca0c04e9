"""The service and the history, left running while managers, LIDs, cables and the database change under them."""
import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from lab import BIN, ROOT, Fabric, execute, wait_until
from managers import Manager, with_manager
from monitoring import await_sample, fetch, findings, prometheus, series, service
from rerouting import await_links
from shapes import rail_tree, write
from test_collect import HOST, HOST_GUID, LEAF, LEAF_GUID, errors, view
from test_doctor import LEAF0, LEAF2, SPINE0, TREE, doctor, host, warnings
from test_routing import two_tiers

SERVE = "--fabric --interval 100ms -t 50 "
COLLECT = "ibcollect --fabric --db h.db -t 50"
OTHER_LEAF_GUID = "0x" + LEAF2[2:]


@pytest.fixture
def own():
    with with_manager(TREE) as fabric:
        yield fabric


def checks(process):
    return sorted(each["check"] for each in findings(process))


def values(process, name):
    """Each series of that metric, by its labels."""
    found = series(fetch(process.port, "/metrics"))
    return {key[len(name) :]: value for key, value in found.items() if key.startswith(name + "{")}


def managers(process):
    return tuple(values(process, "infiniband_subnet_managers").values())


def story(fabric):
    return view(fabric, "changes", "changes", "change", "text")


def test_a_dead_manager_is_seen_and_so_is_its_return(own):
    with service(SERVE + "--db h.db", own) as process:
        assert checks(process) == [] and managers(process) == (1, 0)

        own.manager.kill()
        await_sample(process)
        assert checks(process) == ["sm-missing"] and managers(process) == (0, 0)

        own.manager.start()
        await_sample(process)
        assert checks(process) == [] and managers(process) == (1, 0)
    assert [kind for kind, _ in story(own)] == ["master_lost", "master_found"]


def test_a_manager_that_hangs_is_missing_too(own):
    with service(SERVE, own) as process:
        with stopped(own.manager.process):
            await_sample(process)
            assert checks(process) == ["sm-missing"] and managers(process) == (0, 0)

        wait_until(lambda: checks(process) == [] and managers(process) == (1, 0), "its return")


def test_a_failover_and_a_lost_standby(own):
    second, third = (Manager(own, host(number), priority) for number, priority in ((9, 3), (20, 1)))
    own.managers += [second, third]
    for standby in (second, third):
        standby.start("STANDBY")
    wait_until(lambda: own.stock("saquery SMIR").out.count("SMState") == 3, "the standbys")
    own.ours(COLLECT).ok()

    third.kill()
    wait_until(lambda: own.stock("saquery SMIR").out.count("SMState") == 2, "the master to see it")
    own.ours(COLLECT).ok()

    own.manager.kill()
    wait_until(lambda: second.has_logged("SUBNET UP"), "the failover")
    own.ours(COLLECT + " --textfile m.prom").ok()

    assert [each for each in story(own) if each[0] != "routes"] == [
        ("standby_lost", 'the standby subnet manager on "node00020 mlx5_0" is gone'),
        ("failover", 'the subnet manager on "node00009 mlx5_0" took over from the one on "node00000 mlx5_0"'),
    ]
    assert re.search(r'master_info\{\S+,name="node00009 mlx5_0"', (own.directory / "m.prom").read_text())


def plant_two_leaves(fabric):
    fabric.plant(LEAF, 2, SymbolErrorCounter=555)
    fabric.plant(LEAF, 2, "PortCountersExtended", PortXmitData=10**15)


def exchange_two_leaves(fabric):
    before = fabric.lid(LEAF_GUID)
    fabric.manager.kill()
    fabric.manager.exchange_lids(LEAF_GUID, OTHER_LEAF_GUID)
    fabric.manager.start()
    assert fabric.lid(OTHER_LEAF_GUID) == before


# A manager whose count of activity never drops does not show its restart.
STEADY = """
    def amend(request, answer):
        if (request.mad_class, request.attribute) == (3, 0x18) and answer:
            answer[76:80] = bytes(4)
        return answer"""
UNCHANGED = "def amend(request, answer): return answer"


@pytest.mark.parametrize("firmware", [UNCHANGED, STEADY], ids=["restart seen", "restart unseen"])
def test_exchanged_lids_store_nothing_under_the_wrong_name(own, firmware):
    plant_two_leaves(own)
    with own.firmware(firmware), service(SERVE + "--db h.db", own) as process:
        with stopped(process):
            exchange_two_leaves(own)
        await_sample(process)
        await_sample(process)
        assert checks(process) == []

    assert errors(own) == [] and max(view(own, "busy", "busy", "transmit_bytes")) < (10**9,)
    assert "reset" not in [kind for (kind,) in view(own, "events", "events", "event")]
    (lids,) = [text for kind, text in story(own) if kind == "lid"]
    assert lids.startswith("2 LIDs changed") and "pod00-leaf01" in lids and "pod00-leaf02" in lids


@contextmanager
def stopped(process):
    """As if the block came between two samples."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_ibtop_counts_no_errors_for_exchanged_lids(own):
    plant_two_leaves(own)
    command = [BIN / "ibtop", *"--fabric --json --interval 200ms --count 6 -t 50".split()]
    with own.firmware(STEADY), subprocess.Popen(command, env=own.env, cwd=own.directory, stdout=subprocess.PIPE) as top:
        top.stdout.readline()
        with stopped(top):
            exchange_two_leaves(own)
        samples = [json.loads(line)["ports"] for line in top.stdout]

    assert len(samples) == 5 and len(samples[-1]) == 192
    assert not [port for ports in samples for port in ports if port.get("new_errors")]
    assert max(port.get("transmit_bytes_per_second", 0) for ports in samples for port in ports) < 10**9


@pytest.mark.parametrize("has_manager", [True, False])
def test_an_old_saved_fabric_blames_and_clears_the_right_switch(own, has_manager):
    plant_two_leaves(own)
    own.plant(LEAF2, 3, SymbolErrorCounter=7)
    own.ours("ibnetdiscover --cache old").ok()
    lids = {guid: own.lid(guid) for guid in (LEAF_GUID, OTHER_LEAF_GUID)}
    exchange_two_leaves(own)
    if not has_manager:
        own.manager.kill()

    def symbol_errors(options=""):
        ports = own.ours("ibqueryerrors --json --load-cache old -t 50 " + options).json["ports"]
        counts = {(it["name"], it.get("port")): it["counters"].get("symbol_error") for it in ports if not it["sum"]}
        return {port: count for port, count in counts.items() if count}

    assert symbol_errors() == {("pod00-leaf01", 2): 555, ("pod00-leaf02", 3): 7}
    symbol_errors("-k -G " + LEAF_GUID)
    assert symbol_errors() == {("pod00-leaf02", 3): 7}

    with own.firmware("registers"):
        run = own.ours("ibcable --json --load-cache old -t 50 pod00-leaf01 2")
    assert run.json["cables"][0]["ends"][0]["module"]["serial"] == f"SN{lids[OTHER_LEAF_GUID]}-2"
    assert "2 LIDs changed" in run.err


@pytest.mark.parametrize("store", ["--db h.db", "", "--textfile m.prom"])
def test_errors_stay_a_finding_for_the_window_and_a_flap_does_not_lower_it(fresh, store):
    def verdicts():
        await_sample(process)
        await_sample(process)
        return [(each["check"], each["severity"], each["id"]) for each in findings(process)]

    with service(SERVE + store, fresh) as process:
        fresh.plant(LEAF, 2, SymbolErrorCounter=5000)
        before = verdicts()
        fresh.plant(LEAF, 2, LinkDownedCounter=1)
        after = verdicts()

    assert [each[:2] for each in before + after] == [("link-errors", "critical"), ("link-flap", "critical")]
    if "--db" in store:
        found = doctor(fresh, "--db h.db --skip host").json["findings"]
        assert [(each["check"], each["severity"], each["id"]) for each in found] == after


def test_errors_leave_a_window_that_is_set(fresh):
    with service(SERVE + "--since 3s", fresh) as process:
        fresh.plant(LEAF, 2, SymbolErrorCounter=5000)
        wait_until(lambda: checks(process) == ["link-errors"], "the finding")
        wait_until(lambda: checks(process) == [], "its end")


def test_a_flap_that_is_played_down_hides_no_errors(fresh):
    fresh.ours(COLLECT).ok()
    fresh.plant(LEAF, 2, SymbolErrorCounter=4000, LinkDownedCounter=1)
    fresh.ours(COLLECT).ok()
    assert doctor(fresh, "--db h.db --skip host --severity link-flap:note").json["status"] == "critical"


def test_a_host_that_loses_its_rails_and_a_switch_that_is_lost_are_one_finding_each():
    cabling = rail_tree(2, 8, 3, 2)
    ends = 2 * (2 * 8 * 2 + 2 * 3 * 8)
    with Fabric(cabling.text()) as fabric:
        fabric.ours(COLLECT).ok()
        fabric.console(*(f"Unlink {node.key}" for node in cabling.nodes if node.name.startswith("gpu2 ")))
        await_links(fabric, ends - 16)
        fabric.ours(COLLECT).ok()
        (finding,) = doctor(fabric, "--db h.db --skip host").json["findings"]
        assert finding["evidence"].startswith("all 8 links of host gpu2 went down")

        fabric.console(f"Unlink {cabling.leaves[11].key}")
        await_links(fabric, ends - 16 - 10)
        fabric.ours(COLLECT).ok()
        found = doctor(fabric, "--db h.db --skip host").json["findings"]
        switch, _ = (each for each in found if each["severity"] != "note")
        assert switch["severity"] == "critical" and switch["evidence"].startswith('switch "leaf23" has gone')
        assert switch["evidence"].endswith("behind it were gpu[4-6]")


def test_links_that_flap_together_blame_their_node_and_a_worse_one_itself():
    cabling = rail_tree(2, 8, 3, 2)
    with Fabric(cabling.text()) as fabric:
        fabric.ours(COLLECT).ok()
        for node in (node for node in cabling.nodes if node.name.startswith("gpu2 ")):
            fabric.plant(node.key.strip('"'), 1, LinkDownedCounter=5 if node.name.endswith("_3") else 1)
        for port in cabling.leaves[11].cables:
            fabric.plant(cabling.leaves[11].key.strip('"'), port, LinkDownedCounter=2)
        fabric.ours(COLLECT).ok()
        worst, *others = (each["evidence"] for each in doctor(fabric, "--db h.db --skip host").json["findings"])

    assert worst.startswith("LinkDownedCounter +5") and "gpu2 mlx5_3" in worst
    assert others == [
        '5 of the 5 links of switch "leaf23" went down 2 times',
        "7 of the 8 links of host gpu2 went down 1 time",
    ]


@pytest.mark.parametrize("output", ["--json", "--db h.db", "--textfile m.prom"])
def test_without_device_nodes_it_says_why(sysfs, tmp_path, output):
    sysfs.port("mlx5_0", counters__symbol_error=0)
    write(sysfs.root / "class/infiniband_mad", {"umad77/ibdev": "mlx5_0", "umad77/port": 1, "abi_version": 5})
    run = execute(f"ibcollect --fabric --sysfs-root {sysfs.root} {output}", cwd=tmp_path)
    assert run.status == 2 and "/dev/infiniband" in run.err


def other_fabric():
    cabling = two_tiers(2, 2, 3)
    return re.sub("0002c903|2c903", lambda prefix: prefix[0].replace("2c9", "2c8"), cabling.text())


def test_two_fabrics_in_one_history(fresh):
    with Fabric(other_fabric()) as storage:
        collect = f"ibcollect --fabric --db {fresh.directory}/h.db --json"
        for errors_there in (0, 9):
            storage.plant(storage.env["SIM_HOST"], 1, SymbolErrorCounter=errors_there)
            names = [fresh.ours(collect).ok().json, storage.ours(collect + " --fabric-name storage").ok().json]
        assert storage.ours(collect).json["fabrics"] == ["storage"]

    assert [(each["fabrics"], each["vanished"]) for each in names] == [(["fabric-00a00000"], []), (["storage"], [])]
    assert view(fresh, "events", "events", "event") == [] and story(fresh) == []
    assert len(errors(fresh)) == len(view(fresh, "errors --fabric-name storage", "error_growth", "name")) == 1
    assert view(fresh, "errors --fabric-name fabric-00a00000", "error_growth", "name") == []
    assert warnings(doctor(fresh, "--db h.db --skip host")) == []

    taken = fresh.ours(collect + " --fabric-name storage")
    assert taken.status == 2 and "another fabric that is called 'storage'" in taken.err


def test_several_fabrics_each_need_a_port_of_their_own(tree):
    for options, status, words in [
        ("a --fabric-name b=ibsim0", 2, "needs its local port"),
        ("a=ibsim0 --fabric-name b=ibsim0/1", 1, "fabric 'b' is the same as 'a'"),
        ("a=mlx9 --fabric-name b=ibsim0", 1, "fabric 'a'"),
        ("'a b'", 2, "is no name"),
    ]:
        run = tree.ours("ibcollect --fabric --json --fabric-name " + options)
        assert run.status == status and words in run.err
        assert status == 2 or len(run.json["ports"]) == 192


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("more", ["--textfile m.prom", ""])
def test_a_reset_while_the_database_is_locked_loses_no_count(sysfs, tmp_path, more):
    def sample(count):
        sysfs.port("mlx5_0", counters__symbol_error=count, hw_counters__packet_seq_err=count)
        run = execute(f"ibcollect --json --sysfs-root {sysfs.root} --db h.db {more}", cwd=tmp_path)
        return run.status, run.json["ports"][0]["totals"]["symbol_error"]

    assert [sample(0), sample(50)] == [(0, 0), (0, 50)]
    with locked(tmp_path / "h.db"):
        assert [sample(70), sample(2)] == [(2, 70), (2, 72)]
    assert sample(5) == (0, 75)

    growth = execute("ibhistory errors --json --db h.db", cwd=tmp_path).json["error_growth"]
    assert {each["counter"]: each["growth"] for each in growth} == {"symbol_error": 75, "packet_seq_err": 75}
    assert not (tmp_path / "h.db.totals").exists()


def test_errors_are_a_finding_while_the_database_is_locked(fresh):
    with service(SERVE + "--db h.db", fresh) as process, locked(fresh.directory / "h.db"):
        fresh.plant(LEAF, 2, SymbolErrorCounter=5000)
        await_sample(process)
        await_sample(process)
        assert [(each["check"], each["severity"]) for each in findings(process)] == [("link-errors", "critical")]


def test_repeated_options_all_count(fresh):
    def collect():
        for name, options in (("one", "--shard 1/2"), ("two", "--shard 2/2"), ("all", "")):
            fresh.ours(f"ibcollect --fabric --db {name}.db {options}").ok()

    collect()
    for number in range(1, 9):
        fresh.plant(host(number), 1, SymbolErrorCounter=10 * number)
    collect()

    def growth(*names):
        rows = fresh.ours("ibhistory errors --json" + "".join(f" --db {name}.db" for name in names)).json
        return [each["growth"] for each in rows["error_growth"]]

    assert 0 < len(growth("one")) < 8
    assert growth("one", "two") == growth("two", "all", "one", "two") == list(range(80, 0, -10))

    both = "--db one.db --db two.db --skip host --acks acks "
    ids = [each["id"] for each in doctor(fresh, both).json["findings"]]
    doctor(fresh, both + "--for 1d --reason r --ack " + " --ack ".join(ids)).ok()
    assert len(ids) == 8 and doctor(fresh, both).status == 0

    fresh.ours(f"ibdoctor --acks acks --unack {ids[0]} --unack {ids[1]}").ok()
    assert len(fresh.ours("ibdoctor --acks acks --list-acks --json").json["acknowledgements"]) == 6
    assert "only one file" in fresh.ours("ibcollect --db one.db --db two.db").err


def acknowledge(fabric, check, options):
    (finding,) = [each for each in doctor(fabric, options).json["findings"] if each["check"] == check]
    doctor(fabric, f"{options} --ack {finding['id']} --for 1d --reason ordered").ok()


def test_the_acknowledgement_of_a_lost_cable_follows_that_cable(fresh):
    fresh.ours("ibnetdiscover saved").ok()
    fresh.ours(COLLECT).ok()
    fresh.console(f'Unlink "{LEAF}"[5]')
    await_links(fresh, 190)
    fresh.ours(COLLECT).ok()

    base = "--skip host,counters --acks acks "
    views = [base, base + "--db h.db", base + "--expect saved"]
    assert [doctor(fresh, options).status for options in views] == [1, 1, 1]
    acknowledge(fresh, "link-lost", base + "--db h.db")
    assert [doctor(fresh, options).status for options in views] == [0, 0, 0]

    fresh.ours(COLLECT + " --textfile m.prom --acks acks").ok()
    marks = re.findall(r'acknowledged\{guid="(\w+)",port="(\d)".*link-lost', (fresh.directory / "m.prom").read_text())
    assert sorted(marks) == [(LEAF_GUID, "5"), ("0x" + SPINE0[2:], "2")]

    # Another cable of that leaf is news, even once the first is back.
    fresh.console(f'ReLink "{LEAF}"[5]')
    await_links(fresh, 192)
    fresh.console(f'Unlink "{LEAF}"[6]')
    await_links(fresh, 190)
    fresh.ours(COLLECT).ok()
    assert [doctor(fresh, options).status for options in views] == [1, 1, 1]


@pytest.mark.parametrize(
    "node, port, counters",
    [(LEAF, 2, {"PortRcvErrors": 3}), (HOST, 1, {"SymbolErrorCounter": 3}), (LEAF, 2, {"PortXmitDiscards": 65535})],
)
def test_an_acknowledgement_ends_when_anything_on_its_cable_gets_worse(fresh, node, port, counters):
    def marked():
        await_sample(process)
        labels = values(process, "infiniband_port_acknowledged")
        return sorted(re.search(r'guid="(\w+)"', each)[1] for each in labels if 'check="link-errors"' in each)

    with service(SERVE + "--db h.db --acks acks", fresh) as process:
        fresh.plant(LEAF, 2, SymbolErrorCounter=500)
        await_sample(process)
        acknowledge(fresh, "link-errors", "--db h.db --acks acks")
        assert marked() == [HOST_GUID, LEAF_GUID]

        fresh.plant(node, port, **counters)
        assert marked() == [] and not any("acknowledged" in each for each in findings(process))


def test_each_cable_has_one_alert_across_shards(fresh, tmp_path):
    def link_alerts():
        alerts = [each for each in ask("alerts")["alerts"] if each["labels"]["alertname"] == "InfinibandLinkDown"]
        return sorted(each["annotations"]["summary"] for each in alerts)

    with (
        service(SERVE + "--shard 1/2 --lean", fresh) as one,
        service(SERVE + "--shard 2/2 --lean", fresh) as two,
        prometheus(tmp_path, [one.port, two.port]) as ask,
    ):
        fresh.console(f'Unlink "{LEAF0}"[6]', f'Unlink "{LEAF}"[5]')
        down = "count(infiniband_switch_port_state == 0)"
        wait_until(lambda: [it["value"][1] for it in ask("query", query=down).get("result", [])] == ["4"], "all ends")
        wait_until(lambda: len(link_alerts()) >= 2, "the alerts")

        assert link_alerts() == [
            "The link from pod00-leaf00 port 6 to pod00-spine01 port 1 is down",
            "The link from pod00-leaf01 port 5 to pod00-spine00 port 2 is down",
        ]
        panels = json.loads((ROOT / "etc/dashboard.json").read_text())["panels"]
        (query,) = [each["targets"][0]["expr"] for each in panels if each["title"] == "Links down"]
        assert ask("query", query=query)["result"][0]["value"][1] == "2"


def test_what_went_after_the_last_sample_is_missed(fresh):
    def lost(options=""):
        findings = doctor(fresh, f"--only link-lost --db h.db {options}").json["findings"]
        return {each["id"]: each["evidence"] for each in findings}

    fresh.console(f'Unlink "{LEAF}"[5]')
    await_links(fresh, 190)
    doctor(fresh, "--bundle older.gz")
    fresh.console(f'ReLink "{LEAF}"[5]')
    await_links(fresh, 192)
    fresh.ours(COLLECT).ok()
    fresh.ours(COLLECT).ok()
    assert lost() == lost("--hosts node00001,node00002") == lost("--load-cache older.gz") == {}

    fresh.console(f'Unlink "{HOST}"')
    await_links(fresh, 190)
    ((name, evidence),) = lost().items()
    assert evidence.startswith("this link went down after the history's last sample, at ")

    fresh.ours(COLLECT)
    assert lost()[name].endswith("and did not come back")
