"""ibping and ibsysstat against the stock tools: the clients' requests, and each client with each server."""
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest

from canned import Agent
from lab import BIN, STOCK, Fabric, fattree, wait_until

PING_CLASS, SYSSTAT_CLASS = 0x32, 0x33
PING, HOST, CPU = 0x10, 0x11, 0x12
SERVER, SERVER_PORT = "H-0002c90300100050", "0x0002c90300100051"
MANY_CPUS = "".join(f"cpu {number}: model  Some CPU @ 2.60GHz MHZ  {2600 + number}.500\n" for number in range(128))


def without_times(text):
    return re.sub(r"time \d+ ms", "time N ms", re.sub(r"\d+\.\d{3}\b", "N.NNN", text))


@pytest.fixture
def sysstat(tree):
    answers = {(PING, 0): b"", (HOST, 0): b"node7.cluster", (CPU, 0): MANY_CPUS.encode() + b"\0"}
    return Agent(tree, SYSSTAT_CLASS, 40, answers)


@pytest.mark.parametrize("arguments", ["-c 2 2", "-f -c 5 -o 0x2c9 2", f"-c 1 -G {SERVER_PORT}"])
def test_ibpings_requests_and_output_are_stocks(tree, arguments):
    agent = Agent(tree, PING_CLASS, 40, {(0, 0): b"node7.cluster"})
    assert "--- node7.cluster (Lid " in agent.same_as_stock("ibping " + arguments, without_times).out


def test_ibping_counts_losses_as_stock_does(tree):
    agent = Agent(tree, PING_CLASS, 40, {(0, 0): None})
    (ours, _), (stock, _) = (run("ibping -f -c 2 -t 50 2") for run in (agent.ours, agent.stock))
    assert without_times(ours.ok().out) == without_times(stock.ok().out) and "100% packet loss" in ours.out


@pytest.mark.parametrize("arguments", ["2", "2 ping", "2 host", "2 cpu", f"-o 0x2c9 -G {SERVER_PORT} host"])
def test_ibsysstats_requests_and_output_are_stocks(sysstat, arguments):
    assert sysstat.same_as_stock("ibsysstat -t 5000 " + arguments).out


def test_ibsysstat_in_json(sysstat):
    assert sysstat.ours("ibsysstat --json 2")[0].ok().json["operation"] == "ping"
    assert sysstat.ours("ibsysstat --json --node pod00-leaf00 host")[0].json["host"] == "node7.cluster"
    cpus = sysstat.ours("ibsysstat --json 2 cpu")[0].json["cpus"]
    assert len(cpus) == 128 and cpus[127] == {"model": "Some CPU @ 2.60GHz", "mhz": 2727.5}


def test_an_answer_stays_text(sysstat):
    sysstat.answers = {(HOST, 0): b"a\x1b[2J\n\xff" + b"z" * 209, (CPU, 0): b"cpu 0: model \x07\r MHZ nan\nrest"}
    assert sysstat.ours("ibsysstat 2 host")[0].out == "a [2J  " + "z" * 209 + "\n"
    assert sysstat.ours("ibsysstat --json 2 host")[0].json["host"].startswith("a\x1b[2J\n\xffz")
    assert sysstat.ours("ibsysstat 2 cpu")[0].out == "cpu 0: model    MHZ nan\nrest\n"
    assert "mhz" not in sysstat.ours("ibsysstat --json 2 cpu")[0].json["cpus"][0]


@pytest.mark.parametrize(
    "arguments, words, status",
    [("", "destination is missing", 2), ("2 disk", "ping, host or cpu", 2), ("-o 0x1000000 2", "--oui must be", 255)],
)
def test_bad_arguments_send_nothing(sysstat, arguments, words, status):
    sysstat.refuses("ibsysstat " + arguments, words, status)


def test_a_host_without_a_server(tree):
    run = tree.ours("ibsysstat -t 50 2")
    assert run.status == tree.stock("ibsysstat -t 50 2").status == 255 and "'ibsysstat -S' runs there" in run.err


@contextmanager
def server(directory, tool, settings):
    """A fabric of its own, since ibsim does not notice that a client was killed, and the server's LID there."""
    with Fabric(fattree(2, 8), FABRIC_SM_OPTIONS=f"--config {settings}") as fabric:
        lid = fabric.lid(SERVER_PORT)
        report = fabric.directory / "server-report"
        env = {**fabric.env, "SIM_HOST": SERVER, "SIM_SET_ISSM": "1", "WIRE_REPORT": str(report)}
        with subprocess.Popen([directory / tool, "-S"], env=env, cwd=fabric.directory) as process:
            try:
                # libumad2sim crashes on a request that comes before its class is registered.
                wait_until(lambda: report.exists() and "serving=1" in report.read_text(), f"{tool} to register")
                yield fabric, lid
            finally:
                process.terminate()


@pytest.mark.parametrize(
    "tool, questions", [("ibping", ["-c 1 {}", "-f -c 10 {}"]), ("ibsysstat", ["{} ping", "{} host", "{} cpu"])]
)
def test_each_client_with_each_server(tmp_path, tool, questions):
    # ibsim hands requests only to a client that poses as a manager, so OpenSM must leave such clients alone.
    settings = tmp_path / "opensm.conf"
    settings.write_text("ignore_other_sm TRUE\n")
    outputs = []
    for directory in (STOCK, BIN):
        with server(directory, tool, settings) as (fabric, lid):
            for client in (fabric.stock, fabric.ours):
                runs = [client(f"{tool} -t 5000 {question.format(lid)}").ok() for question in questions]
                # ibsim has no RMPP, and so only the start of a long list of processors arrives.
                outputs.append([without_times(run.out[:160] if run.out[:4] == "cpu " else run.out) for run in runs])
    assert outputs[1:] == [outputs[0]] * 3 and socket.gethostname() in outputs[0][1]


def test_a_long_list_of_processors_through_the_kernel(guest):
    run = guest.run(
        r"""for n in $(seq 0 199); do printf 'processor\t: %d\nmodel name\t: CPU %d\n\n' $n $n; done >cpuinfo
            : >serving
            unshare -m sh -c 'mount --bind cpuinfo /proc/cpuinfo && exec ibsysstat -S -v -C rxe1' 2>serving &
            until grep -q . serving; do sleep 0.1; done
            ibsysstat --dgid fe80::ff:fe00:2 && ibsysstat --dgid fe80::ff:fe00:2 cpu
            kill $!; wait $!"""
    ).ok()
    cpus = "".join(f"cpu {number}: model  CPU {number} MHZ  unknown\n" for number in range(200))
    assert run.out == f"sysstat ping succeeded\n{cpus}\n"
