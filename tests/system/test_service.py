"""ibcollect as a service, with the real Prometheus and a browser."""
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from lab import ROOT, execute, wait_until
from monitoring import await_sample, fetch, findings, free_port, prometheus, running, series, service
from shapes import EDR, Host, write
from test_collect import HOST, LEAF, LEAF_GUID


def last_run(process):
    return re.search(r"last_execution\S* (\S+)\n", fetch(process.port, "/metrics").split("gauge\n", 1)[1])[1]


def test_prometheus_sees_a_pulled_cable_and_the_dashboard_has_data(fresh, guest, sysfs, tmp_path):
    # Soft-RoCE counts no bytes, congestion or pauses, so a made-up mlx5 port stands beside it.
    Host(sysfs.root).adapter("mlx5_0", EDR, roce=True).count(np_cnp_sent=1)
    sysfs.port("mlx5_0", link_layer="Ethernet", counters__port_xmit_data=9)
    write(sysfs.root / "ethernet/eth1", {"statistics": "rx_prio3_pause_duration: 5"})
    probes = "ibmesh -C rxe0 --textfile mesh.prom 192.0.2.2 203.0.113.200 >&2"
    (tmp_path / "metrics").write_text(
        guest.run(f"{probes}; ibcollect --textfile guest.prom && cat guest.prom mesh.prom").ok().out
    )
    files = free_port()
    with (
        fresh.firmware("registers"),
        service("--fabric --cables --interval 300ms -t 400", fresh) as fabric,
        service(f"--interval 300ms --sysfs-root {sysfs.root}") as local,
        running(
            [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(files)],
            cwd=tmp_path,
            stderr=subprocess.DEVNULL,
        ),
        prometheus(tmp_path, [fabric.port, local.port, files]) as ask,
    ):
        wait_until(lambda: ask("query", query="infiniband:cable").get("result"), "Prometheus to scrape")
        assert {each["labels"]["alertname"] for each in ask("alerts")["alerts"]} <= {"RdmaPathFault"}
        fresh.console(f'Unlink "{HOST}"')

        def link_alerts():
            return [each for each in ask("alerts")["alerts"] if each["labels"]["alertname"] == "InfinibandLinkDown"]

        wait_until(link_alerts, "the alert")
        assert [each["annotations"]["summary"] for each in link_alerts()] == [
            "The link from pod00-leaf01 port 2 to node00005 mlx5_0 port 1 is down"
        ]
        wait_until(lambda: [each["check"] for each in findings(fabric)] == ["link-lost"], "the finding")

        dashboard = json.loads((ROOT / "etc/dashboard.json").read_text())
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
        assert len(queries) > 20
        values = {"switch": "pod00-leaf00", "host": "node00001", "__rate_interval": "1m"}
        for query in queries:
            port = local.port if re.search("xmit_data|congestion|paused", query) else files
            filled = re.sub(r"\$(\w+)", lambda name: values.get(name[1], f"127.0.0.1:{port}"), query)
            wait_until(lambda: ask("query", query=filled).get("result"), "data for " + filled, 20)
        for metric, label in re.findall(r"label_values\((\w+), (\w+)\)", json.dumps(dashboard)):
            assert ask(f"label/{label}/values", **{"match[]": metric})


def test_a_request_sends_no_mad_and_a_sample_no_second_table(fresh):
    def mads(requests):
        report = fresh.directory / f"report{requests}"
        with service("--fabric --interval 1h", fresh, WIRE_REPORT=str(report)) as process:
            assert all(fetch(process.port, path) for path in ("/", "/metrics", "/findings.json") * requests)
        assert process.returncode == 0
        return re.findall(r"\b(?:sa|smp)=\d+", report.read_text()), int(re.search(r"perf=(\d+)", report.read_text())[1])

    (quiet, counters), (asked, counters_too) = mads(0), mads(30)
    assert quiet == asked and abs(counters - counters_too) < 30  # a late answer is asked for again
    one, four = (
        fresh.ours(f"ibcollect --fabric --interval 1ms --count {count} --listen {free_port()} --db h{count}").ok().wire
        for count in (1, 4)
    )
    assert one["tables"] == four["tables"] > 0 and four["sa"] == one["sa"] + 3  # whether the manager lives


def test_it_is_read_only_on_loopback_and_no_client_holds_it_up(sysfs):
    sysfs.port("mlx5_0", counters__symbol_error=0)
    with service(f"--interval 20ms --sysfs-root {sysfs.root}") as process:

        def status(request):
            with socket.create_connection(("127.0.0.1", process.port)) as client:
                client.sendall(request)
                return int(client.recv(100).split()[1])

        assert status(b"POST /metrics HTTP/1.0\r\n\r\n") == 405
        assert status(b"GET /../etc/passwd HTTP/1.0\r\n\r\n") == 404
        assert status(b"GET /" + b"a" * 33000 + b" HTTP/1.0\r\n\r\n") in (413, 414, 431)
        with pytest.raises(OSError):
            socket.create_connection(("127.0.0.2", process.port))
        idle = [socket.create_connection(("127.0.0.1", process.port)) for _ in range(40)]
        for client in idle:
            client.sendall(b"GET /metrics HTT")
        before = last_run(process)
        wait_until(lambda: last_run(process) != before, "another sample", 5)
        busy = execute(f"ibcollect --interval 1s --listen {process.port} --sysfs-root {sysfs.root}")
        assert busy.status == 2 and "in use" in busy.err


def test_findings_become_metrics_and_acknowledgements_hold(fresh):
    def counted(severity):
        metrics = series(fetch(process.port, "/metrics"))
        return metrics.get(f'infiniband_findings{{check="counter-saturated",severity="{severity}"}}')

    with service("--fabric --interval 100ms --acks acks --since 1s", fresh) as process:
        assert counted("warning") == 0
        fresh.plant(LEAF, 2, SymbolErrorCounter=65535)
        wait_until(lambda: counted("warning") == 1 == len(findings(process)), "the finding")
        wait_until(lambda: [each["check"] for each in findings(process)] == ["counter-saturated"], "its growth to pass")
        (found,) = findings(process)
        assert found["place"][0]["guid"] == LEAF_GUID
        fresh.ours(f"ibdoctor --window 1ms --acks acks --ack {found['id']} --for 1d --reason ordered").ok()
        wait_until(lambda: (counted("warning"), counted("acknowledged")) == (0, 1), "the acknowledgement")
        subprocess.run(["promtool", "check", "metrics"], input=fetch(process.port, "/metrics").encode(), check=True)


@pytest.mark.parametrize("request_sent", [b"", b"GET /metrics HTT", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"])
def test_slow_clients_keep_no_scrape_out(sysfs, request_sent):
    sysfs.port("mlx5_0", counters__symbol_error=0)
    with service(f"--interval 1h --sysfs-root {sysfs.root}") as process, ExitStack() as clients:
        for _ in range(400):
            clients.enter_context(socket.create_connection(("127.0.0.1", process.port))).sendall(request_sent)

        # The server drops an idle client after ten seconds.
        with socket.create_connection(("127.0.0.1", process.port), timeout=8) as scrape:
            scrape.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            assert scrape.recv(100).split()[1] == b"200"


def test_sighup_reads_the_settings_again_and_a_bad_one_changes_nothing(fresh):
    def reload(**files):
        write(fresh.directory, files)
        process.send_signal(signal.SIGHUP)
        await_sample(process)
        return [each["place"][0]["name"] for each in findings(process)], fetch(process.port, "/metrics")

    write(fresh.directory, {"options": "node-name-map=map", "checks": "", "map": ""})
    fresh.plant(LEAF, 2, SymbolErrorCounter=65535)
    with service("--fabric --interval 100ms --options options --checks checks", fresh) as process:
        assert reload(map=f'{LEAF_GUID} "rack7"')[0] == ["rack7"]
        assert reload(checks="skip=counter-saturated", map="no map\nat all")[0] == ["rack7"]
        assert reload(map="", options="db=other.db")[0] == ["rack7"]

        names, metrics = reload(options="lean\nfabric-name=compute")
        assert names == [] and "transmit_packets" not in metrics and 'fabric="compute"' in metrics


def test_the_shipped_unit_has_a_command_that_works_and_yields_to_the_options_file(fresh):
    command = re.search(r"ExecStart=\S+ (.*)", (ROOT / "etc/ibcollect-listen.service").read_text())[1]
    write(fresh.directory, {"options": f"listen={free_port()}\ndb=h.db\ntextfile=m.prom\ninterval=10ms"})
    fresh.ours(command + " --options options --count 5").ok()

    assert execute("ibhistory --db h.db --json", cwd=fresh.directory).json["samples"] == 5
    metrics = (fresh.directory / "m.prom").read_text()
    assert "rdma_port_info" in metrics and "infiniband_switch_up" in metrics
