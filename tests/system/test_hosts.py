"""ibdoctor --hosts, ibtopo and ibtop."""
import itertools
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from lab import BIN, Fabric, fattree, wait_until
from test_doctor import doctor, growing, warnings


def on_rails(name):
    """Four hosts in each pod have an adapter on each of two leaves, and so do the next four. One has no name."""
    leaf, slot = divmod(int(name[1]), 4)
    return "ubuntu mlx5_0" if int(name[1]) == 31 else f"gpu{leaf // 2 * 4 + slot:02} mlx5_{leaf % 2}"


RAILS = re.sub(r"node(\d+) mlx5_0", on_rails, fattree(2, 8))


@pytest.fixture
def rails():
    with Fabric(RAILS) as fabric:
        yield fabric


def test_a_jobs_links_are_those_of_stock_ibtracert(rails):
    job = "gpu[00-01,05,09]"
    ports = rails.ours(f"ibtopo where {job} --json").ok().json["ports"]
    expected = Counter()
    for one, other in itertools.permutations(ports, 2):
        if one["host"] != other["host"]:
            trace = rails.stock(f"ibtracert -G {one['adapter']['guid']} {other['adapter']['guid']}").ok().out
            expected.update(zip(re.findall(r'"(.*)"', trace), map(int, re.findall(r"^\[(\d+)\]", trace, re.M))))
    answer = doctor(rails, "--hosts " + job).ok().json
    found = Counter()
    for link in answer["links"]:
        found[link["from"]["name"], link["from"]["port"]] = link["routes"]
        found[link["to"]["name"], link["to"]["port"]] = link["routes_back"]
    assert +found == expected and [each["name"] for each in answer["unidentified"]] == ["ubuntu mlx5_0"]
    assert "assuming static routes" in rails.ours("ibdoctor --window 1ms --hosts " + job).out

    used = next(
        link for link in answer["links"] if link["from"]["name"].startswith("pod00-leaf") and link["from"]["port"] > 4
    )
    place = ("S-" + used["from"]["guid"][2:], used["from"]["port"], "SymbolErrorCounter", 1)
    with growing(rails, place, ("S-0002c90300a00000", 3, "SymbolErrorCounter", 1)):
        assert warnings(doctor(rails, "--hosts " + job)) == [
            ("link-errors", *(f"{used[end]['name']}:{used[end]['port']}" for end in ("from", "to")))
        ]
        assert len(warnings(doctor(rails))) == 2
    assert warnings(doctor(rails, "--hosts gpu00,gpu99")) == [("host-missing", "gpu99:")]


@pytest.mark.parametrize(
    "switches", ["pod00-leaf01", "pod00-leaf02 pod00-leaf03", "'pod01-spine*' pod00-leaf01", "core000"]
)
def test_drain_says_what_really_disappears(rails, switches):
    def adapters():
        return Counter(re.findall(r'"(gpu\d+) ', rails.stock("ibnetdiscover -H").out))

    answer, before = rails.ours(f"ibtopo drain {switches} --json").ok().json, adapters()
    rails.console(*(f'Unlink "S-{each["guid"][2:]}"' for each in answer["switches"]))
    after = adapters()
    assert set(answer["cut_off"]) == set(before) - set(after)
    assert set(answer["lose_a_rail"]) == {name for name in after if after[name] < before[name]}


@pytest.mark.parametrize(
    "fault, options, check",
    [
        ("Unlink {}", "--expect good.json", "node-missing"),
        ("Error {} 100", "", "silent-node"),
        ("Error {} 100", "--expect good.json", "silent-node"),
    ],
)
def test_a_job_hears_of_the_switch_that_took_its_rail(rails, fault, options, check):
    rails.ours("ibnetdiscover --json good.json").ok()
    rails.console(fault.format('"S-0002c90300a00030"'))
    assert [each[0] for each in warnings(doctor(rails, "--hosts gpu[00,04-07] " + options))] == [check]
    assert warnings(doctor(rails, "--hosts gpu[00-01] " + options)) == []


def test_slurm_merges_rails_and_lists_the_unidentified(rails):
    lines = rails.ours("ibtopo slurm").ok().out.splitlines()
    assert [line for line in lines if line[0] != "#"] == [
        "SwitchName=pod00-leaf00 Nodes=gpu[00-03]",
        "SwitchName=pod00-leaf02 Nodes=gpu[04-07]",
        "SwitchName=pod01-leaf00 Nodes=gpu[08-11]",
        "SwitchName=pod01-leaf02 Nodes=gpu[12-15]",
        "SwitchName=pod00-spine00 Switches=pod00-leaf[00,02]",
        "SwitchName=pod01-spine00 Switches=pod01-leaf[00,02]",
        "SwitchName=core000 Switches=pod00-spine00,pod01-spine00",
    ]
    assert '"ubuntu mlx5_0" 0x0002c903001001f0 on "pod01-leaf03"' in lines[-1]


def test_where_with_a_file_and_a_missing_host(rails):
    (rails.directory / "hosts").write_text("\ufeff# the job\r\nGPU05\r\n\r\ngpu77\r\n")
    run = rails.ours("ibtopo where @hosts --json")
    assert [(each["switch"]["name"], each["switch"]["port"]) for each in run.json["ports"]] == [
        ("pod00-leaf02", 2),
        ("pod00-leaf03", 2),
    ]
    assert run.status == 1 and "gpu77" in run.err


def test_a_host_list_may_come_through_a_pipe(rails):
    command = ["sh", "-c", f"echo 'gpu[00-01]' | {BIN}/ibdoctor --json --window 1ms --hosts @/dev/stdin"]
    assert rails.ours(command, Path("/bin")).ok().json["summary"].endswith("among 2 hosts")


def test_plain_samples(rails):
    run = rails.ours("ibtop --hosts gpu05 --interval 100ms --count 2 --json").ok()
    samples = [json.loads(line)["ports"] for line in run.out.splitlines()]
    assert [len(ports) for ports in samples] == [4, 4] and run.wire["sets"] == 0
    assert all(port["transmit_bytes_per_second"] > 0 and port["new_errors"] == 0 for port in samples[1])
    text = rails.ours("ibtop --fabric --interval 100ms --count 1 --top 3").ok().out
    assert "3 of 192 ports" in text and "\x1b" not in text


def test_ibtop_in_tmux(rails):
    def tmux(*arguments):
        env = {**rails.env, "LD_PRELOAD": "", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.run(
            ["tmux", "-S", "socket", "-f", "/dev/null", *arguments],
            cwd=rails.directory,
            env=env,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    def shows(pattern, *keys):
        tmux("send-keys", *keys, "")
        try:
            wait_until(lambda: re.search(pattern, tmux("capture-pane", "-p")), pattern, 30)
        finally:
            print(tmux("capture-pane", "-p"))

    tmux("new-session", "-d", "-x", "110", "-y", "30", "sh")
    try:
        start = f"LD_PRELOAD='{rails.env['LD_PRELOAD']}' {BIN}/ibtop --fabric --interval 200ms"
        shows(r"192 of 192 ports  0 with new errors  by traffic\n.*\n.*B/s", f"stty -g >before; {start}", "Enter")
        rails.plant("S-0002c90300a00020", 6, SymbolErrorCounter=77)
        shows(r"1 with new errors  by errors\nPORT.*\npod00-leaf02:6 .* 77  pod00-spine01:3", "e")
        shows(r"(?s)pod00-leaf02:6 .*SymbolErrorCounter \+77.*pod00-spine01:3 .*new errors: none", "Enter")
        shows(r"by name\nPORT.*\ncore000:1 ", "Enter", "n")
        shows(r"core000:2  0x", "Down", "Enter")
        shows(r"(?s)4 of 192 ports.*filter: gpu05", "/", "gpu05", "Enter")
        shows("192 of 192", "Escape")
        tmux("resize-window", "-x", "70", "-y", "10")
        shows(r"\Aibtop .*\nPORT.*\n(core.*\n){7}sort: ")
        shows(r"[#$]\n+\Z", "C-c")
        shows(r"restored 0", "status=$?; stty -g | cmp - before && echo restored $status", "Enter")
        assert tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
    finally:
        tmux("kill-server")


def test_ibtop_shows_rping(guest):
    run = guest.run(
        """rping -s -a 192.0.2.2 >/dev/null 2>&1 & server=$!
           until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
           rping -c -I 192.0.2.1 -a 192.0.2.2 >/dev/null 2>&1 &
           until [ "$(rdma resource show qp | grep -c 'RC state RTS')" = 2 ]; do sleep 0.1; done
           ibtop --count 1 --json; kill $! $server"""
    )
    for port in run.json["ports"]:
        assert port["transmit_packets_per_second"] > 10
        assert {"retransmissions_per_second", "netdev_drops_per_second"} <= set(port)
    assert len(run.json["ports"]) == 2
