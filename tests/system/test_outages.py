"""A collector loses nothing, hides no outage, and helps on the morning after."""
import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from lab import BIN, Guest, execute, wait_until
from monitoring import series
from rerouting import await_links
from test_collect import COLLECT, HOST, HOST_GUID, LEAF, LEAF_GUID, view
from test_collect_safety import query, start
from test_doctor import LEAF0, LEAF2, SPINE0, doctor, growing, warnings

ERRORS = 'rdma_symbol_error_total{device="mlx5_0",port="1"}'
STORE_ERRORS = 'infiniband_exporter_store_errors{collector="local"}'


@pytest.fixture
def local(sysfs, tmp_path):
    """Samples a port that shows this many errors. It gives the run, and the textfile's series."""

    def run(errors, more="", **options):
        sysfs.port("mlx5_0", counters__symbol_error=errors)
        done = execute(
            f"ibcollect --sysfs-root {sysfs.root} --db h.db --textfile m.prom {more}", cwd=tmp_path, **options
        )
        return done, series((tmp_path / "m.prom").read_text())

    return run


def test_hosts_that_share_a_home_have_a_history_each(guest):
    def on(host, command):
        return f"unshare -u sh -c 'hostname {host}; {Guest.AS_USER} env HOME=/run/shared {command}'; "

    script = "install -d -o 65534 shared; " + on("one", "ibcollect") + on("two", "ibcollect") + on("two", "ibcollect")
    run = guest.run(script + on("one", "ibhistory --json") + on("two", "ibhistory --json"))
    assert re.findall(r'"samples": (\d)', run.out) == ["1", "2"]


def test_other_users_can_read_after_a_backup_and_lock_nobody_out(guest):
    collector = "setpriv --reuid=1 --regid=1 --clear-groups "
    run = guest.run(
        f"""set -e; mkdir -m 1777 open; mkdir closed; {collector} ibcollect --db open/h.db
            sqlite3 open/h.db '.backup closed/copy.db'; test ! -e open/h.db-wal
            for file in open/h.db closed/copy.db; do {Guest.AS_USER} ibhistory --db $file --json; done
            {collector} ibcollect --db open/h.db"""
    )
    assert re.findall(r'"samples": (\d)', run.ok().out) == ["1", "1"]


def test_a_textfile_is_readable_whatever_the_umask(local, tmp_path):
    local(0, umask=0o077)[0].ok()
    assert (tmp_path / "m.prom").stat().st_mode & 0o777 == 0o644
    (tmp_path / "m.prom").chmod(0o640)
    local(0)
    assert (tmp_path / "m.prom").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("kept", [0, 100, 4096])
def test_a_damaged_history_stops_no_metric(local, tmp_path, kept):
    assert [local(errors)[1][ERRORS] for errors in (70, 5)] == [70, 75]
    whole = (tmp_path / "h.db").read_bytes()
    (tmp_path / "h.db").write_bytes(whole[:kept].ljust(len(whole), b"\xa5"))
    local(5)
    run, metrics = local(8)
    assert run.status == 2 and "h.db" in run.err and (metrics[STORE_ERRORS], metrics[ERRORS]) == (1, 78)


def test_totals_outlast_a_damaged_history_without_the_textfile(local, sysfs, tmp_path):
    for count in (70, 5):
        sysfs.port("mlx5_0", hw_counters__out_of_sequence=count)
        local(count)
    (tmp_path / "m.prom").unlink()
    (tmp_path / "h.db").write_bytes((tmp_path / "h.db").read_bytes()[:100].ljust(8192, b"\xa5"))
    metrics = local(5)[1]
    assert [metrics[ERRORS.replace("symbol_error", name)] for name in ("out_of_sequence", "port_resets")] == [75, 1]
    assert (metrics[STORE_ERRORS], metrics[ERRORS]) == (1, 75)

    (tmp_path / "h.db").unlink()
    run, metrics = local(5)
    assert (run.status, metrics[STORE_ERRORS], metrics[ERRORS]) == (0, 0, 75)


def test_damaged_totals_stop_no_run(local, tmp_path):
    local(70)
    whole = (tmp_path / "m.prom.totals").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "m.prom.totals").write_bytes(whole[:length])
        run, metrics = local(70)
        assert (run.status, metrics[ERRORS]) == (0, 70)


def test_a_total_does_not_drop_while_the_disk_is_full(guest):
    port = "fake/class/infiniband/a/ports/1"
    run = guest.run(
        f"""mkdir -p small {port}/counters; mount -t tmpfs -o size=1m tmpfs small; echo '4: ACTIVE' >{port}/state
            sample() {{ echo $1 >{port}/counters/symbol_error; ibcollect --sysfs-root fake --db small/h.db --textfile t
                        grep -E '^(rdma_symbol_error|infiniband_exporter_store)' t | cut -d' ' -f2 | xargs; }}
            sample 10; cat /dev/zero >small/filler; sample 90; sample 3; rm small/filler; sample 3; sample 4"""
    )
    stored, totals = zip(*(map(int, line.split()) for line in run.out.splitlines()))
    assert (stored, totals) == ((0, 1, 1, 0, 0), (10, 90, 93, 93, 94))


def test_a_history_that_is_moved_away_is_started_anew(sysfs, tmp_path):
    sysfs.port("mlx5_0", counters__symbol_error=1)
    command = f"ibcollect --sysfs-root {sysfs.root} --db h.db --interval 50ms --json"
    with start(command, cwd=tmp_path, stdout=subprocess.PIPE) as collector:
        lines = [collector.stdout.readline() for _ in range(3)]
        (tmp_path / "h.db").rename(tmp_path / "old.db")
        lines += [collector.stdout.readline() for _ in range(5)]
        collector.terminate()
        lines += collector.stdout.readlines()
    counts = [query(tmp_path / name, "SELECT count(*) FROM run")[0][0] for name in ("old.db", "h.db")]
    assert collector.returncode == 1 and sum(counts) == len(lines) and min(counts) >= 3


def test_no_samples_is_no_all_clear(sysfs, tmp_path):
    for samples in (0, 1):
        execute(f"ibcollect --sysfs-root {sysfs.root} --db h.db", cwd=tmp_path)
        run = execute("ibhistory errors --db h.db", cwd=tmp_path)
        assert run.status == 1 and "No error counter grew" not in run.out, samples
        sysfs.port("mlx5_0", counters__symbol_error=1)


def test_since_means_the_default_history(guest):
    user = Guest.AS_USER + "env HOME=/run/night "
    guest.run(f"install -d -o 65534 night; {user} ibcollect").ok()
    assert "/run/night/.local/state/fabric-diags/history.db has fewer" in guest.run(user + "ibdoctor --since 8h").err


@pytest.mark.parametrize("form", ["", "--json"])
def test_a_saved_fabric_survives_a_full_disk(tree, form):
    tree.ours(f"ibnetdiscover {form} kept").ok()
    before = (tree.directory / "kept").read_text()
    limited = f"trap '' XFSZ; ulimit -f 4; exec ibnetdiscover {form} --load-cache kept kept"
    run = execute(["sh", "-c", limited], Path("/bin"), cwd=tree.directory, env={"PATH": str(BIN)})
    assert run.status == 255 and "kept: File too large" in run.err and (tree.directory / "kept").read_text() == before


@pytest.mark.parametrize("tool", ["ibtop", "ibcollect --csv"])
def test_a_closed_pipe_ends_the_tool_even_without_its_signal(sysfs, tool):
    for port in range(1, 100):
        sysfs.port("mlx5_0", port, counters__symbol_error=1)
    assert signal.getsignal(signal.SIGPIPE) == signal.SIG_IGN
    command = f"{tool} --interval 10ms --sysfs-root {sysfs.root}"
    with start(command, stdout=subprocess.PIPE, restore_signals=False) as process:
        process.stdout.readline()
        process.stdout.close()
        try:
            assert process.wait(60) == 2
        finally:
            process.kill()


def fabric_series(fabric, command=COLLECT):
    fabric.ours(command + " -t 100")
    return series((fabric.directory / "m.prom").read_text())


@pytest.mark.parametrize("command", [COLLECT, "ibcollect --fabric --lean --textfile m.prom"])
def test_an_unplugged_cable_stays_as_down(fresh, command):
    state = f'infiniband_switch_port_state{{guid="{LEAF_GUID}",port="2",switch="pod00-leaf01"}}'
    up = f'infiniband_hca_up{{guid="{HOST_GUID}",hca="node00005 mlx5_0"}}'
    before = fabric_series(fresh, command)
    assert (before[state], before[up]) == (1, 1) and ("--lean" not in command or len(before) <= 8 * 192)
    fresh.console(f'Unlink "{HOST}"')
    await_links(fresh, 190)
    for _ in range(2):
        after = fabric_series(fresh, command)
        assert [name for name in after if re.search("_state{|_up{", name) and after[name] == 0] == [state, up]
    assert any(f'guid="{LEAF_GUID}",port="2",switch="pod00-leaf01",uplink="node00005' in name for name in after)
    assert state not in fabric_series(fresh, command + " --keep-vanished 1ms")


def test_a_silent_node_stays_after_the_manager_has_dropped_it(fresh):
    fabric_series(fresh)
    fresh.console(f'Error "{HOST}"[1] 100', f'Unlink "{LEAF2}"[1]')  # the second makes it sweep
    wait_until(lambda: "node00005" not in fresh.stock("saquery").out, "the subnet manager")
    assert fabric_series(fresh)[f'infiniband_hca_up{{guid="{HOST_GUID}",hca="node00005 mlx5_0"}}'] == 0


@pytest.mark.parametrize("others", [0, 1])
def test_an_adapter_that_fell_off_the_bus_stays_as_down(sysfs, tmp_path, others):
    ports = [sysfs.port(f"mlx5_{index}", counters__symbol_error=0) for index in range(1 + others)]
    for up in (1, 0):
        execute(f"ibcollect --sysfs-root {sysfs.root} --textfile m.prom", cwd=tmp_path)
        assert series((tmp_path / "m.prom").read_text())['rdma_device_up{device="mlx5_0"}'] == up
        shutil.rmtree(ports[0].parents[1], ignore_errors=True)


def test_the_history_tells_of_links_that_went_down_without_a_count(fresh):
    fresh.ours(COLLECT).ok()
    fresh.console(f'Unlink "{LEAF}"[5]')
    await_links(fresh, 190)
    fresh.ours(COLLECT).ok()
    assert warnings(doctor(fresh, "--db h.db")) == [("link-lost", "pod00-leaf01:5", "pod00-spine00:2")]
    fresh.console(f'ReLink "{LEAF}"[5]')
    await_links(fresh, 192)
    for switch, port in ((LEAF, 5), (SPINE0, 2)):
        fresh.plant(switch, port, LinkDownedCounter=0)
    fresh.ours(COLLECT).ok()
    run = doctor(fresh, "--db h.db --only link-flap,link-lost")
    assert warnings(run) == [("link-flap", "pod00-leaf01:5", "pod00-spine00:2")] and "seen down 1 time" in run.out


@pytest.mark.parametrize(
    "counted, options, others",
    [
        ({"PortXmitDiscards": 40}, "", []),
        ({"PortXmitDiscards": 40, "LinkDownedCounter": 1}, "", []),
        ({"PortXmitDiscards": 40}, "--severity discards:critical", ["discards"]),
        ({"PortXmitConstraintErrors": 40}, "", ["discards"]),
        ({"LinkDownedCounter": 2}, "", ["link-flap"]),
        ({"LinkDownedCounter": 1, "SymbolErrorCounter": 40}, "", ["link-flap"]),
    ],
)
def test_what_a_link_counts_by_going_down_is_no_second_fault(fresh, counted, options, others):
    def checks(more):
        return sorted(each[0] for each in warnings(doctor(fresh, f"--db h.db --skip host {options} {more}")))

    # As when a sample comes between the loss and the subnet manager's sweep.
    fresh.ours(COLLECT).ok()
    fresh.plant(LEAF, 2, **counted)
    fresh.ours(COLLECT).ok()
    fresh.console(f'Unlink "{HOST}"')
    await_links(fresh, 190)
    fresh.ours(COLLECT).ok()

    assert checks("") == sorted([*others, "link-lost"])
    assert checks("--skip link-lost") == ["link-flap" if "LinkDownedCounter" in counted else "discards"]


def test_an_acknowledged_finding_is_listed_until_it_gets_worse(fresh):
    def run(step, options=""):
        with growing(fresh, (LEAF, 5, "SymbolErrorCounter", step)):
            return doctor(fresh, "--acks acks " + options)

    name = run(3).json["findings"][0]["id"]
    assert run(3, "--ack link-errors-0 --for 7d --reason x").status == 3
    run(3, f"--ack {name} --for 7d --reason 'cable ordered'").ok()
    assert run(3).ok().json["findings"][0]["acknowledged"]["reason"] == "cable ordered"
    assert run(300).status == 1
    assert "cable ordered" in fresh.ours("ibdoctor --acks acks --list-acks").ok().out
    fresh.ours(f"ibdoctor --acks acks --unack {name}").ok()
    assert run(3).status == 1
    run(3, f"--ack {name} --for 1ms --reason brief").ok()
    assert run(3).status == 1


def test_only_what_is_new_and_what_has_cleared(fresh):
    old, stays, new = ((switch, 5, "SymbolErrorCounter", 3) for switch in (LEAF0, LEAF, LEAF2))
    with growing(fresh, old, stays):
        (fresh.directory / "then").write_text("\ufeff" + doctor(fresh).out)
        assert doctor(fresh, "--new-since then").ok().json["findings"] == []
    with growing(fresh, stays, new):
        run = doctor(fresh, "--new-since then")
    assert [each[1] for each in warnings(run)] == ["pod00-leaf02:5"]
    assert ["pod00-leaf00" in each["evidence"] for each in run.json["cleared"]] == [True]
    assert doctor(fresh, "--new-since then --only links").json["cleared"] == []


def test_a_hosts_history_has_the_ports_that_face_it_and_ends_where_asked(fresh):
    fresh.ours(COLLECT).ok()
    until = json.loads(fresh.ours(COLLECT + " --json").out)["time"]
    wait_until(lambda: json.loads(fresh.ours(COLLECT + " --json").out)["time"][:19] > until[:19], "another second")
    until = json.loads(fresh.ours(COLLECT + " --json").out)["time"][:19] + "Z"
    for port in (2, 3):
        fresh.plant(LEAF, port, SymbolErrorCounter=9)
    fresh.ours(COLLECT).ok()
    for chosen in ("errors node00005", "errors --hosts node0000[1,5]"):
        assert view(fresh, chosen, "error_growth", "name", "port") == [("pod00-leaf01", 2)]
    assert [len(warnings(doctor(fresh, "--db h.db " + more))) for more in ("", "--until " + until)] == [2, 0]


def test_ibtop_shows_the_routes_of_a_job(tree):
    run = tree.ours("ibtop --hosts node00001,node00005 --count 1 --interval 10ms").ok()
    rows = re.findall(r"^(?:pod|node)", run.out, re.M)
    assert "spine" in run.out and "pod01" not in run.out and f" {len(rows)} of {len(rows)} ports" in run.out


def test_one_slow_receiver_is_one_finding_live_and_in_the_history(fresh):
    waiting = [(LEAF, 2), (SPINE0, 2), (LEAF0, 5), (LEAF2, 5)]
    with growing(fresh, *((switch, port, "PortXmitWait", 10**8) for switch, port in waiting)):
        live = doctor(fresh)
        fresh.ours(COLLECT + " --interval 100ms --count 2").ok()
    for run in (live, doctor(fresh, "--db h.db")):
        assert warnings(run) == [("congestion", "pod00-leaf01:2", "node00005 mlx5_0:1")]
        assert len(run.json["findings"][0]["other_places"]) == 3
    assert view(fresh, "congested", "congested", "root") == [("the slow receiver node00005 mlx5_0",)] * 4


@pytest.mark.parametrize(
    "command",
    ["ibqueryerrors --verbose --details --suppress-common --data --report-port --switch --ca"]
    + [tool + " -v" for tool in ("perfquery", "ibaddr", "iblinkinfo", "ibnetdiscover", "sminfo", "saquery", "ibstat")],
)
def test_where_stock_is_silent_on_standard_error(tree, command):
    assert tree.ours(command).err == ""
