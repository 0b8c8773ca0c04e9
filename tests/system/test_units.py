"""The shipped units under a real systemd, and the README's cron line, on RoCE."""
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lab import BUILD, ROOT, Guest, execute, wait_until
from monitoring import free_port, prometheus, running

UNITS = ["ibcollect.service", "ibcollect-listen.service", "ibmesh.service"]

# It is the first process of a namespace of its own, and knows only our units and empty targets.
BOOT = f"""set -e
    mkdir -p units /etc/fabric-diags
    cp {ROOT}/etc/*.service {ROOT}/etc/*.timer units; : >/etc/machine-id
    printf '[Unit]\\nDefaultDependencies=no\\n' | tee units/{{sysinit,basic,shutdown,timers,lab}}.target
    mount -t cgroup2 none /sys/fs/cgroup
    container=lab SYSTEMD_UNIT_PATH=/run/units setsid unshare --pid --fork --mount-proc /lib/systemd/systemd \\
        --unit=lab.target --default-standard-output=null --log-target=console >systemd.log 2>&1 </dev/null &
    echo $! >systemd.pid
    for _ in $(seq 600); do [ -e /run/systemd/private ] && break; sleep 0.1; done"""
INSIDE = "nsenter --pid --mount --target $(cat /proc/$(cat systemd.pid)/task/*/children) "
GET = r"exec 3<>/dev/tcp/127.0.0.1/%d && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && sed '1,/^\r$/d' <&3"


@pytest.fixture(scope="module")
def host():
    with Guest() as guest:
        # The units see neither /tmp nor /home, where the build may be.
        guest.run(f"mkdir -p /opt/fabric-diags; mount --bind {BUILD} /opt/fabric-diags").ok()
        guest.run(BOOT).ok()
        yield guest


def systemctl(host, arguments):
    return host.run(INSIDE + "systemctl " + arguments).ok().out


def scrape(host, port):
    wait_until(lambda: "rdma_port_info" in host.run(GET % port).out, "the service", 200)
    return host.run(GET % port).out


def test_the_units_run_and_no_alert_fires(host, tmp_path):
    systemctl(host, "start ibcollect.timer ibcollect.service")
    assert systemctl(host, "show --value -p ExecMainStatus ibcollect.service") == "0\n"
    systemctl(host, "stop ibcollect.timer ibcollect.service")

    host.run("printf 'interval=1s\\nlisten=9400\\n' >/etc/fabric-diags/ibcollect.conf").ok()
    systemctl(host, "start ibcollect-listen.service")
    (tmp_path / "metrics").write_text(scrape(host, 9400))

    host.run("echo host=renamed >>/etc/fabric-diags/ibcollect.conf").ok()
    systemctl(host, "reload ibcollect-listen.service")
    history = "ibhistory --db /var/lib/fabric-diags/history.db --node renamed"
    wait_until(lambda: host.run(history).status == 0, "the new settings", 200)
    assert systemctl(host, "show --value -p NRestarts ibcollect-listen.service") == "0\n"

    port = free_port()
    server = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)]
    with running(server, cwd=tmp_path, stderr=subprocess.DEVNULL), prometheus(tmp_path, [port]) as ask:
        scrapes = "count_over_time(rdma_device_up[1m]) >= 3"
        wait_until(lambda: ask("query", query=scrapes).get("result"), "Prometheus to scrape")
        assert ask("alerts")["alerts"] == []


def test_the_probes_run_as_a_service(host):
    settings = "printf 'INTERVAL=2s\\nOPTIONS=-C rxe0 --gather 1s\\n' >/etc/default/ibmesh"
    host.run(f"echo 192.0.2.2 >/etc/fabric-diags/mesh-hosts; {settings}").ok()
    systemctl(host, "start ibmesh.service")
    wait_until(lambda: re.search(r'pair_ok.*peer="192.0.2.2"} 1', host.run(GET % 9316).out), "the probes", 200)

    systemctl(host, "stop ibmesh.service")
    assert systemctl(host, "show --value -p Result -p NRestarts ibmesh.service").split() == ["success", "0"]


def test_the_readmes_cron_line_samples_the_local_ports_in_silence(host):
    (command,) = re.findall(r"^\* \* \* \* \* root /usr/local/bin/(.*)", (ROOT / "README.md").read_text(), re.M)
    host.run("echo interval=1s >>/etc/fabric-diags/ibcollect.conf").ok()  # the service's, and not cron's
    run = host.run(f"timeout 100 {command} --db cron.db && timeout 100 {command} --db cron.db").ok()
    assert (run.out, run.err) == ("", "")
    assert "rxe0" in host.run("sqlite3 cron.db 'SELECT device FROM ports'").out


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_rates_a_unit_as_confined(unit):
    run = execute(f"systemd-analyze security --offline=true --threshold=30 {ROOT}/etc/{unit}", Path("/usr/bin"))
    assert run.status == 0 and "Overall exposure level" in run.out, run.out[-200:]
