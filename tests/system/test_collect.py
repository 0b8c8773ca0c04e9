"""ibcollect and ibhistory on the simulated fabric and in the RoCE guest."""
import csv
import io
import re
import socket
import sqlite3
import subprocess
import urllib.request

from lab import LAB, ROOT, Fabric, Guest, execute, fattree
from rerouting import await_links

LEAF, LEAF_GUID = "S-0002c90300a00010", "0x0002c90300a00010"
HOST, HOST_GUID = "H-0002c90300100050", "0x0002c90300100051"  # on port 2 of the leaf
OTHER_HOST = "H-0002c90300100060"  # on port 3
COLLECT = "ibcollect --fabric --db h.db --textfile m.prom"


def metric(fabric, name, port, guid=LEAF_GUID, more=""):
    text = (fabric.directory / "m.prom").read_text()
    found = re.search(rf'^infiniband_{name}{{guid="{guid}",port="{port}",fabric="[\w-]+"{more}}} (\d+)$', text, re.M)
    return found and int(found[1])


def view(fabric, arguments, member, *fields):
    rows = execute(f"ibhistory --json --db {fabric.directory}/h.db {arguments}").ok().json[member]
    return [tuple(row.get(field) for field in fields) for row in rows]


def events(fabric, *fields):
    return view(fabric, "events", "events", "event", "name", "port", *fields)


def errors(fabric):
    return view(fabric, "errors", "error_growth", "name", "port", "counter", "growth", "saturated", "peer_name")


def test_planted_cleared_and_saturated_counters(fresh):
    fresh.plant(LEAF, 2, SymbolErrorCounter=70)
    run = fresh.ours(COLLECT).ok()
    assert (run.out, run.err, run.wire["sets"], run.wire["smp"]) == ("", "", 0, 0)
    assert len(re.findall("_port_symbol_error_total{", (fresh.directory / "m.prom").read_text())) == 192
    fresh.plant(LEAF, 2, SymbolErrorCounter=77)
    fresh.plant(LEAF, 3, LinkDownedCounter=10, PortXmitWait=5000)
    fresh.plant(LEAF, 3, "PortCountersExtended", PortXmitData=10**9)
    fresh.ours(COLLECT).ok()
    assert metric(fresh, "switch_port_transmit_data_bytes_total", 3) // 10**6 == 4000
    fresh.stock(f"perfquery -R -G {LEAF_GUID} 2 0x1").ok()
    fresh.plant(LEAF, 2, SymbolErrorCounter=5)
    fresh.plant(LEAF, 4, PortXmitDiscards=65535)
    assert fresh.ours(COLLECT).ok().wire["sets"] == 0

    assert metric(fresh, "switch_port_symbol_error_total", 2) == 82
    assert (metric(fresh, "port_resets_total", 2), metric(fresh, "port_resets_total", 3)) == (1, 0)
    assert metric(fresh, "port_saturated", 4, more=',counter="transmit_discards"') == 1
    assert errors(fresh) == [
        ("pod00-leaf01", 4, "transmit_discards", 65535, True, "node00007 mlx5_0"),
        ("pod00-leaf01", 2, "symbol_error", 12, False, "node00005 mlx5_0"),
        ("pod00-leaf01", 3, "link_downed", 10, False, "node00006 mlx5_0"),
    ]
    assert events(fresh, "count", "counters") == [
        ("flap", "pod00-leaf01", 3, 10, None),
        ("reset", "pod00-leaf01", 2, None, ["symbol_error"]),
        ("saturated", "pod00-leaf01", 4, None, ["transmit_discards"]),
    ]
    ((port, rate, share),) = view(
        fresh, "busy --top 1", "busy", "port", "transmit_bytes_per_second", "share_of_link_rate"
    )
    assert port == 3 and abs(share * 25e9 / rate - 1) < 1e-9
    assert view(fresh, "congested", "congested", "guid", "port", "transmit_wait_ticks") == [(LEAF_GUID, 3, 5000)]
    for node in ("POD00-LEAF01", "'*00-leaf01'", LEAF_GUID):
        assert view(fresh, f"port {node} 3", "intervals", "transmit_wait_ticks") == [(5000,), (0,)]

    history = f"ibhistory --db {fresh.directory}/h.db "
    assert "transmit_discards (saturated)" in execute(history).ok().out
    assert re.search(r"Transmitted\n.*B/s \|[#█]{9}", execute(history + "port pod00-leaf01 3").ok().out)
    assert [row["growth"] for row in csv.DictReader(io.StringIO(execute(history + "errors --csv").out))] == [
        "65535",
        "12",
        "10",
    ]
    assert execute(history + "--until 1h").status == 1
    assert execute(history + "port pod00-leaf01").status == execute(history + "no-such-node").status == 2
    with sqlite3.connect(fresh.directory / "h.db") as database:
        assert (
            database.execute(
                """SELECT sum(amount) FROM events JOIN ports ON ports.id = port
            WHERE name = 'pod00-leaf01' AND counter = 'symbol_error' AND kind = 'grew'"""
            ).fetchone()
            == (12,)
        )
        assert database.execute("SELECT count(*) FROM samples").fetchone() == (3 * 192,)


def test_clearing_touches_only_nearly_full_counters_and_keeps_totals(fresh):
    command = "ibcollect --fabric --textfile m.prom --clear-saturating"
    fresh.plant(LEAF, 2, SymbolErrorCounter=60000, PortRcvErrors=9)
    assert fresh.ours(command).ok().wire["sets"] == 1
    left = fresh.stock(f"perfquery -G {LEAF_GUID} 2").fields
    assert (left["SymbolErrorCounter"], left["PortRcvErrors"]) == ("0", "9")
    fresh.plant(LEAF, 2, SymbolErrorCounter=61000)
    fresh.ours(command).ok()
    assert fresh.ours(command).ok().wire["sets"] == 0
    assert (metric(fresh, "switch_port_symbol_error_total", 2), metric(fresh, "port_resets_total", 2)) == (121000, 0)


def test_counters_stay_with_their_port_when_lids_move(tmp_path):
    lids = []
    for attached_at, count in (("H-0002c90300100000", 10), ("H-0002c903001001f0", 25)):
        with Fabric(fattree(2, 8), SIM_HOST=attached_at) as fabric:
            fabric.plant(HOST, 1, SymbolErrorCounter=count)
            fabric.ours(f"ibcollect --fabric --db {tmp_path}/h.db").ok()
            lids.append(fabric.lid(HOST_GUID))
    fabric.directory = tmp_path
    assert errors(fabric) == [("node00005 mlx5_0", 1, "symbol_error", 15, False, "pod00-leaf01")]
    assert ("lid", "node00005 mlx5_0", 1, "LID {} became {}".format(*lids)) in events(fabric, "detail")


def test_pulled_and_swapped_cables(fresh):
    fresh.ours(COLLECT).ok()
    fresh.plant(LEAF, 2, SymbolErrorCounter=3)
    fresh.ours(COLLECT).ok()
    fresh.console(f'Unlink "{HOST}"')
    await_links(fresh, 190)
    fresh.ours(COLLECT).ok()
    assert sorted(events(fresh)) == [("down", "node00005 mlx5_0", 1), ("down", "pod00-leaf01", 2)]
    assert metric(fresh, "hca_port_symbol_error_total", 1, HOST_GUID) is None

    fresh.console(f'Unlink "{OTHER_HOST}"')
    await_links(fresh, 188)
    fresh.console(f'Link "{HOST}"[1] "{LEAF}"[3]', f'Link "{OTHER_HOST}"[1] "{LEAF}"[2]')
    await_links(fresh, 192)
    fresh.plant(LEAF, 2, SymbolErrorCounter=4)
    fresh.ours(COLLECT).ok()
    assert {event[1:] for event in events(fresh, "peer_name", "peer_port") if event[0] == "recabled"} == {
        ("node00005 mlx5_0", 1, "pod00-leaf01", 3),
        ("node00006 mlx5_0", 1, "pod00-leaf01", 2),
        ("pod00-leaf01", 2, "node00006 mlx5_0", 1),
        ("pod00-leaf01", 3, "node00005 mlx5_0", 1),
    }
    assert [(row[3], row[5]) for row in errors(fresh) if row[2] == "symbol_error"] == [
        (3, "node00005 mlx5_0"),
        (1, "node00006 mlx5_0"),
    ]


def test_a_dead_agent_and_the_deadline(fresh):
    dead = fresh.lid(LEAF_GUID)
    fresh.ours(COLLECT).ok()
    cut_short = fresh.ours(COLLECT + " --deadline 1s --json -t 60000", WIRE_DEAD_PMA=dead)
    assert cut_short.status == 1 and [error["cause"] for error in cut_short.json["errors"]] == ["deadline"]
    assert sum(port["answered"] for port in cut_short.json["ports"]) == 184 and events(fresh) == []

    run = fresh.ours(COLLECT + " --json -t 200", WIRE_DEAD_PMA=dead)
    assert run.status == 1 and run.wire["timeouts"] <= 3
    assert [error["node_guid"] for error in run.json["errors"]] == [LEAF_GUID]
    assert (metric(fresh, "port_answered", 1), metric(fresh, "switch_port_symbol_error_total", 1)) == (0, None)
    assert 'collect_timeouts{collector="switch"} 1\n' in (fresh.directory / "m.prom").read_text()
    assert events(fresh) == [("silent", "pod00-leaf01", port) for port in range(1, 9)]


def described(run):
    return [
        {name: value for name, value in port.items() if name not in ("counters", "totals")}
        for port in run.ok().json["ports"]
    ]


def test_the_same_ports_from_the_sa_a_walk_and_shards(odd):
    command = "ibcollect --fabric --json"
    whole = described(odd.ours(command, WIRE_NO_SMI=1))
    assert len(whole) == 14
    (odd.directory / "walk.conf").write_text("timeout=50\n")
    spool = odd.directory / "elsewhere"  # the SA's tables come up empty, as behind a partition
    spool.mkdir(exist_ok=True)
    walked = odd.ours(command + " -z walk.conf", WIRE_SPOOL=spool)
    assert walked.wire["smp"] > 0 and described(walked) == whole
    shards = [port for index in (1, 2, 3) for port in described(odd.ours(f"{command} --shard {index}/3"))]
    assert sorted(shards, key=whole.index) == whole


def test_prometheus_takes_the_outputs(sysfs):
    hostile = "=x\\n'} 1;\\ é\x1b\udcff"
    sysfs.port(
        "mlx5_0",
        counters__port_xmit_data=1000,
        counters__VL15_dropped=65535,
        **{f"counters__{name}": 0 for name in ("link_downed", "symbol_error", "port_rcv_errors")},
        **{f"hw_counters__{name}": 0 for name in ("rx_icrc_encapsulated", "out_of_sequence")},
        hw_counters__np_cnp_sent=1,
        **{"hw_counters__SDMAInt10,32": 2, "hw_counters__SDMAInt10.32": 3},
    )
    with Fabric((LAB / "odd.topo").read_text().replace("sw2", hostile)) as fabric:
        assert fabric.ours("ibcollect --fabric --db h.db --textfile fabric.prom --csv").ok().out.count(",\"'=x") > 20
        execute(f"ibcollect --sysfs-root {sysfs.root} --textfile {fabric.directory}/local.prom").ok()
        for file in fabric.directory.glob("*.prom"):
            subprocess.run(["promtool", "check", "metrics"], input=file.read_bytes(), check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = "127.0.0.1:%d" % probe.getsockname()[1]
        exporter = subprocess.Popen(
            [
                "prometheus-node-exporter",
                "--web.listen-address",
                address,
                "--collector.disable-defaults",
                "--collector.textfile",
                "--collector.textfile.directory",
                fabric.directory,
            ],
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert any("Listening on" in line for line in exporter.stderr)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            served = opener.open(f"http://{address}/metrics").read().decode()
        finally:
            exporter.terminate()
            exporter.communicate()
    assert (
        "node_textfile_scrape_error 0" in served
        and 'promhttp_metric_handler_errors_total{cause="gathering"} 0' in served
    )
    assert 'switch="=x\\\\n\'} 1;\\\\ é  "' in served
    assert 'rdma_port_xmit_data_bytes_total{device="mlx5_0",port="1"} 4000' in served
    assert len(re.findall("^rdma_sdmaint10_32", served, re.M)) == 2
    subprocess.run(["promtool", "check", "rules", ROOT / "etc/alerts.yml"], check=True)
    used = set(re.findall(r"\b(?:infiniband|rdma)_\w+", (ROOT / "etc/alerts.yml").read_text()))
    assert {name for name in used if "\n" + name + "{" not in served and "_mesh_" not in name} == {
        "infiniband_port_saturated",
        "infiniband_findings",
        "infiniband_port_acknowledged",
        "infiniband_port_out_of_service",
        "rdma_eth_link_downs_total",
        "rdma_eth_pause_storms_total",
    }


def test_roce_samples_differ_by_what_the_kernel_counted(guest):
    guest.run("install -d -o 65534 /run/home").ok()
    collect = Guest.AS_USER + "env HOME=/run/home "
    guest.run(collect + "ibcollect").ok()
    before = [guest.kernel_counter("rxe1", name) for name in ("sent_pkts", "rcvd_pkts")]
    guest.rping()
    guest.run(collect + "ibcollect").ok()
    after = [guest.kernel_counter("rxe1", name) for name in ("sent_pkts", "rcvd_pkts")]
    (step,) = guest.run(collect + "ibhistory port rxe1 --json").ok().json["intervals"]
    assert [step["transmit_packets"], step["receive_packets"]] == [after[0] - before[0], after[1] - before[1]]
    assert step["transmit_packets"] > 20


def test_a_user_can_read_roots_history(guest):
    guest.run("ibcollect --interval 100ms --count 2").ok()
    assert guest.run(Guest.AS_USER + "ibhistory --json").ok().json["samples"] == 2


def test_a_full_disk_loses_nothing(guest):
    collect = "ibcollect --db disk/h.db --textfile disk/m.prom"
    guest.run(
        f"mkdir disk && mount -t tmpfs -o size=1m tmpfs disk && {collect} && {collect} && cp disk/m.prom old.prom"
    ).ok()
    full = guest.run(f"cat /dev/zero >disk/filler; {collect}")
    assert full.status == 2 and "disk/m.prom: No space left" in full.err
    guest.run("cmp disk/m.prom old.prom && ! test -e disk/m.prom.unfinished").ok()
    stored = guest.run("ibhistory --db disk/h.db --json").ok().json["samples"]
    assert stored >= 2
    # Now let it run into the end of the disk in the middle of a write.
    full = guest.run(f"truncate -s -20K disk/filler; {collect} --interval 10ms --count 40")
    assert "disk is full" in full.err
    stored, before = guest.run("ibhistory --db disk/h.db --json").ok().json["samples"], stored
    assert stored >= before
    assert (
        guest.run(f"rm disk/filler && {collect} && ibhistory --db disk/h.db --json").ok().json["samples"] == stored + 1
    )
