"""ibdoctor as a node's checker: findings that stay raised, and the answer that each caller expects."""
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import BIN, ROOT, execute
from shapes import NDR, Host, write

PERFORMANCE = """use Monitoring::Plugin::Performance;
    print join(" ", $_->label, $_->value, $_->uom, $_->max // ""), "\\n"
        for Monitoring::Plugin::Performance->parse_perfstring($ARGV[0]);"""


class Node:
    def __init__(self, folder, rails=8):
        self.state = folder / "state"
        self.host = Host(folder / "sys")
        self.rails = [self.host.adapter(f"mlx5_{number}", NDR) for number in range(rails)]
        self.options = f"--sysfs-root {self.host.root} --state {self.state} --acks {folder}/acks --window 1ms"
        assert self.check().status == 0

    def check(self, options="--local"):
        return execute(f"ibdoctor {self.options} {options}")

    def found(self, options=""):
        findings = self.check("--local --json " + options).json["findings"]
        return [each for each in findings if each["severity"] != "note"]

    def count(self, rail=3, **counters):
        write(self.rails[rail].port / "counters", counters)

    def edit_state(self, change):
        content = json.loads(self.state.read_text())
        change(content)
        self.state.write_text(json.dumps(content))


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_reading_a_finding_does_not_clear_it(node):
    node.count(link_downed=3)
    (first,), (second,) = node.found(), node.found()
    assert "held" not in first and second.pop("held").keys() == {"last_seen", "until"}
    assert second["facts"]["amount"] == first["facts"]["amount"] == 3
    assert all(second[name] == first[name] for name in ("id", "severity", "place"))
    assert node.check().status == 2 and "it stays raised until" in node.check().out
    assert "old-errors" not in node.check().out


@pytest.mark.parametrize(
    "options", ["--only link-errors", "--severity link-flap:note", "--hold 0", "-C mlx5_3", "--critical-flaps 10"]
)
def test_no_caller_uses_it_up_for_the_others(node, options):
    node.count(link_downed=3)
    node.check("--local " + options)
    assert node.check().status == 2


@pytest.mark.parametrize("options", ["--skip link-flap", "--severity link-flap:note", "--hold 0", "-C mlx5_2"])
def test_each_caller_sees_it_by_its_own_settings(node, options):
    node.count(link_downed=3)
    assert [node.check("--local " + each).status for each in ("", options, "")] == [2, 0, 2]


def test_a_monitor_does_not_cut_three_flaps_into_warnings(node):
    statuses = []
    for flaps in (1, 1, 2, 2, 3, 3):
        node.count(link_downed=flaps)
        statuses.append(node.check().status)
    assert statuses == [1, 1, 1, 1, 2, 2] and [each["facts"]["amount"] for each in node.found()] == [3]


def test_errors_add_up_whatever_else_grows_and_whoever_looks(node):
    for number, options in enumerate(["", "--least-errors 5000", "--hold 0", ""], 1):
        node.count(symbol_error=300 * number)
        node.check("--local " + options)
        node.count(port_rcv_errors=number)
        node.check("--local " + options)
    assert [(each["severity"], each["facts"]["amount"]) for each in node.found()] == [("critical", 1200)]


def test_old_errors_age_out_while_new_ones_trickle_in(node):
    node.count(symbol_error=2000)
    node.check()
    node.count(symbol_error=2001)
    node.check()
    node.edit_state(lambda content: content["errors"][0]["bursts"][0].update(to="2020-01-01T00:00:00Z"))
    assert [(each["severity"], each["facts"]["amount"]) for each in node.found()] == [("warning", 1)]


def test_it_outlasts_its_adapter(node):
    node.count(link_downed=3)
    node.check()
    shutil.rmtree(node.rails[3].device)
    assert node.check("--format drain").out.startswith("CRITICAL link-flap: mlx5_3")
    assert node.check("--format drain --exclude mlx5_3").out == "OK\n"


def test_a_drivers_errors_stay_raised_too(node):
    for errors in (0, 5):
        node.rails[2].count(req_transport_retries_exceeded=errors)
        first = node.found()
    (second,) = node.found()
    assert second["check"] == "driver-errors" and second["evidence"] == first[0]["evidence"] and "held" in second
    assert node.found("-C mlx5_3") == node.found("--hold 0") == []


def test_callers_at_the_same_moment_all_see_it_and_count_it_once(node):
    node.count(link_downed=2)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: node.found(), range(16)))
    assert [[each["facts"]["amount"] for each in found] for found in answers] == [[2]] * 16


def test_a_reboot_does_not_hide_it(node):
    node.count(link_downed=3)
    node.check()
    node.count(link_downed=0)
    node.edit_state(lambda content: content.update(boot_id="an earlier boot"))
    assert [node.check().status for _ in range(2)] == [2, 2]


def test_it_expires_and_is_then_not_added_to(node):
    node.count(link_downed=3)
    node.check()
    time.sleep(0.2)
    assert node.check("--local --hold 100ms").status == 0

    node.count(link_downed=4)
    assert [each["facts"]["amount"] for each in node.found("--hold 100ms")] == [1]


def test_an_acknowledgement_ends_it(node):
    node.count(link_downed=3)
    (identity,) = re.findall(r"\[(\S+)\]", node.check("--format drain").out)
    node.check(f"--local --ack {identity} --for 1h --reason reseated").ok()
    assert node.check("--format drain").out == "OK\n"


def test_a_fault_that_was_mended_is_not_held(node):
    write(node.rails[0].port, {"rate": "100 Gb/sec (1X NDR)"})
    assert node.check().status == 1
    write(node.rails[0].port, {"rate": NDR})
    assert node.check().status == 0


@pytest.mark.parametrize("damage", [{"raised": [{"places": [[]]}]}, {"errors": [{"bursts": [{"to": "soon"}]}]}])
def test_damaged_findings_start_the_file_anew(node, damage):
    node.edit_state(lambda content: content.update(damage))
    assert "it is damaged" in node.check().err and node.check().err == ""


def test_node_problem_detector_gets_its_statuses_and_80_bytes(node):
    (rule,) = json.loads((ROOT / "etc/npd.json").read_text())["rules"]
    options = " ".join(rule["args"])
    assert (node.check(options).status, node.check(options).out) == (0, "OK\n")

    node.count(link_downed=3, symbol_error=10**6)
    node.count(rail=5, symbol_error=1)
    run = node.check(options)
    assert run.status == 1 and len(run.out.encode()) <= 80
    assert re.fullmatch(r"link-flap: mlx5_3: LinkDownedCounter \+3 .*\(\+1 more\)\n", run.out)

    unknown = execute(f"ibdoctor {options} --sysfs-root /{'é' * 90}")
    assert unknown.status > 1 and unknown.out.startswith("UNKNOWN: ") and len(unknown.out.encode()) <= 80


@pytest.mark.parametrize("rails", [8, 64])
def test_monitoring_plugin_reads_the_performance_data(tmp_path, rails):
    node = Node(tmp_path, rails)
    node.count(link_downed=3)
    run = node.check("--format nagios")
    text, data = run.out.splitlines()[0].split(" | ")
    assert run.status == 2 and text.startswith("RDMA CRITICAL - link-flap: mlx5_3") and len(text) < 80
    assert len(run.out.encode()) <= 1024 and run.out.count("|") == 1

    parsed = execute(["perl", "-e", PERFORMANCE, data], Path("/usr/bin")).ok().out.splitlines()
    assert len(parsed) == len(data.split())
    assert {"critical 1  ", f"active_rails {rails}  ", "mlx5_0_gbps 400  "} <= set(parsed)
    assert ("mlx5_3_link_downed 3 c " in parsed) == (rails == 8)


@pytest.mark.parametrize("caller, status", [("npd", 1), ("nagios", 2), ("drain", 2)])
def test_a_stuck_device_is_a_problem(node, caller, status):
    (node.rails[1].port / "state").unlink()
    os.mkfifo(node.rails[1].port / "state")
    run = node.check(f"--format {caller} --deadline 3s")
    assert run.status == status and "device-unreadable" in run.out and "mlx5_1" in run.out


def test_a_device_that_is_slow_but_answers_is_not_blamed(node):
    """Its files come one after the other, each in a fraction of the time that there is."""
    paths = [node.rails[1].port / name for name in ("state", "phys_state", "rate", "lid", "sm_lid", "link_layer")]
    writers = []
    for path in paths:
        content = path.read_text()
        path.unlink()
        os.mkfifo(path)
        writers.append(subprocess.Popen(["sh", "-c", 'exec >"$0"; sleep 0.9; printf %s "$1"', path, content]))

    try:
        run = node.check("--format drain --ports 8 --deadline 12s")
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    assert (run.status, run.out) == (3, "UNKNOWN: the deadline passed while mlx5_1 was being read\n")


def test_the_check_for_nhc_dies_with_our_reason(node):
    def nhc():
        script = f'die() {{ echo "$1 $2"; }}; source {ROOT}/etc/fabric-diags.nhc; check_fabric_diags {node.options}'
        path = {"PATH": f"{BIN}:/usr/bin:/bin"}
        run = subprocess.run(["bash", "-c", script], env=path, capture_output=True, text=True)
        return run.returncode, run.stdout

    node.count(link_downed=1)
    assert nhc() == (0, "")
    node.count(link_downed=3)
    status, text = nhc()
    assert status == 1 and text.startswith("1 check_fabric_diags: CRITICAL link-flap: mlx5_3")


@pytest.mark.parametrize("caller", ["npd", "nagios", "drain"])
def test_no_caller_sweeps_or_asks_the_sa(fresh, caller):
    command = f"ibdoctor --format {caller} --skip locked-memory --window 1ms --state state"
    run = fresh.ours(command).ok()
    assert run.wire["sa"] == 0 and 0 < run.wire["smp"] < 20

    # The switch might want a key, which only the subnet administrator could tell.
    silent_switch = """
        def amend(request, answer):
            return b"" if request.route else answer"""
    with fresh.firmware(silent_switch):
        assert fresh.ours("ibdoctor --local --window 1ms --state state -t 50").wire["sa"] > 0
        run = fresh.ours(command + " -t 50")

    # The simulator has no counters in sysfs, so nothing is known.
    assert run.status == 3 and run.err.count("has no counters") == 1
    assert run.wire["sa"] == 0 and "only the subnet administrator knows" in run.err


@pytest.mark.parametrize("options", ["--format slurm", "--format npd --routes", "--format nagios --brief", "--hold x"])
def test_what_makes_no_sense_is_refused(node, options):
    run = node.check(options)
    assert run.status == 3 and options.split()[0] in run.err
