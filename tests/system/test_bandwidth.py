"""ibmesh --bandwidth on InfiniBand: against a stand-in libibverbs, and with modelled results on OpenSM's routes."""
import html
import itertools
import json
import random
import socket
import subprocess
from pathlib import Path

import pytest

from clos import suspects
from lab import execute, wait_until
from shapes import write
from slow_cables import Plan
from stand_in_hosts import StandInHosts, lid_of

WRITE_ONLY = "2"  # IBV_ACCESS_REMOTE_WRITE


def paths_in(log):
    """Each different path that a connection was given."""
    lines = sorted(set(log.read_text().splitlines()))
    return [dict(field.split("=") for field in line.split()) for line in lines]


def figures(run):
    return [round(pair["gbps"]) for pair in run.json["pairs"]]


def test_a_host_tests_each_rail_and_its_neighbours(tmp_path):
    run = StandInHosts(tmp_path, rails=4).run(1, "--json").ok()
    ways = {(pair["from"]["rail"], pair["to"]["rail"]) for pair in run.json["pairs"]}
    assert ways == {(rail, (rail + step) % 4) for rail in range(4) for step in (-1, 0, 1)}
    assert figures(run) == [190] * 12 and run.json["suspects"] == []


def test_a_slow_adapter_is_tested_again_and_named(tmp_path):
    run = StandInHosts(tmp_path, rails=4, slow_lid=lid_of(1, 2)).run(1, "--json")
    assert (run.status, suspects(run, "kind", "device", "symptom")) == (1, [("adapter", "mlx5_2", "slow")])
    slow = [pair for pair in run.json["pairs"] if pair["state"] == "slow"]
    assert [(round(pair["first_gbps"]), round(pair["gbps"])) for pair in slow] == [(95, 95)] * 5


def test_equal_pairs_are_judged_by_their_link_or_the_sites_figure(tmp_path):
    hosts = StandInHosts(tmp_path, rails=1)
    slow = hosts.run(1, gbps=100)
    assert slow.status == 1 and "at least 140 Gb/s is expected" in slow.out
    assert (hosts.run(1, "--min-gbps 90", gbps=100).status, hosts.run(1, "--min-gbps 195").status) == (0, 1)


@pytest.mark.parametrize(
    "theirs, ours, variables, peer",
    [
        ("", "", {}, {}),
        ("--sl 5 --pkey_index 2", "", {"NCCL_IB_SL": 5, "NCCL_IB_PKEY": 2}, {}),
        ("--sl 3 --pkey_index 1", "", {"UCX_IB_SL": 3, "UCX_IB_PKEY": "0x8001"}, {}),
        ("--sl 7 --pkey_index 1", "--sl 7 --pkey 0x0001", {"NCCL_IB_SL": 5}, {}),
        ("--mtu 2048", "", {}, {"mtu": 4}),
        ("--gid-index 0", "", {}, {"needs_grh": 1}),
    ],
)
def test_it_addresses_a_peer_as_perftest_does(tmp_path, theirs, ours, variables, peer):
    hosts = StandInHosts(tmp_path, gbps=0)
    perftest = f"ib_write_bw -d mlx5_1 -F -n 5 --use_old_post_send -p {hosts.port} {theirs}"
    environment = hosts.environment(2, log=tmp_path / "theirs", **peer)
    with subprocess.Popen(perftest.split(), env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            client = hosts.environment(1, log=tmp_path / "theirs")
            wait_until(lambda: execute(perftest + " gpu02", Path("/usr/bin"), env=client).status == 0, "perftest", 30)
            server.wait(30)
        finally:
            server.kill()

    with hosts.responder(2, "--allow gpu01", log=tmp_path / "ours", **peer):
        hosts.run(1, f"-C mlx5_1 --duration 10ms {ours} gpu02", log=tmp_path / "ours", **variables)

    found, wanted = paths_in(tmp_path / "ours"), paths_in(tmp_path / "theirs")
    assert found == [{**path, "access": WRITE_ONLY} for path in wanted]
    assert [(it["lid"], it["dlid"], it["peer"]) for it in found] == [("102", "202", "202"), ("202", "102", "102")]


def test_a_missing_partition_is_named_and_no_part_is_blamed(tmp_path):
    hosts = StandInHosts(tmp_path)
    assert "is not in partition 0x8009" in hosts.run(1, "--pkey 0x8009").err
    run = hosts.run(1, "--json", NCCL_IB_PKEY=3)
    assert (run.status, run.json["suspects"]) == (1, []) and "no partition at index 3" in run.err


def test_a_responder_takes_load_only_from_its_peers_or_with_the_token(tmp_path):
    hosts = StandInHosts(tmp_path, log=tmp_path / "log")
    write(tmp_path, {"token": "open sesame", "saved": b"\xef\xbb\xbfopen sesame\r\n\r\n", "other": "open barley"})
    assert "give --allow or --token-file" in hosts.run(2, "--serve").err

    with hosts.responder(2, f"--allow gpu01 --token-file {tmp_path}/token"):
        for options in ("", f"--token-file {tmp_path}/other"):
            run = hosts.run(3, f"--json {options} gpu02")
            assert run.status != 0 and "takes no load from 127.0.1.3" in run.err
            assert "mlx5" not in run.err and "barley" not in run.out + run.err and not run.json.get("suspects")
        assert not (tmp_path / "log").exists()

        assert figures(hosts.run(1, "--json gpu02").ok()) == [190] * 4
        assert figures(hosts.run(3, f"--json --token-file {tmp_path}/saved gpu02").ok()) == [190] * 4


def test_a_responder_outlives_requests_that_make_no_sense(tmp_path):
    hosts, chance = StandInHosts(tmp_path), random.Random(1)
    address = {"is_roce": False, "lid": 1, "gid": "fe80::1", "needs_grh": False, "mtu_code": 5, "buffer": 0, "key": 0}
    good = {"kind": "connect", "token": "open sesame", "host": "gpu01", "rail": 0, "gbps": 0}
    good.update(settings={"traffic_class": 0, "service_level": 0, "pkey": 65535}, address={**address, "qps": [7]})
    good.update(order={"duration_ms": 10, "takes_turns": False, "routers": 0})

    def ask(request):
        with socket.create_connection(("127.0.1.2", hosts.port)) as link:
            link.sendall(request + b"\n")
            return json.loads(link.makefile("rb").readline())

    write(tmp_path, {"token": "open sesame"})
    with hosts.responder(2, f"--token-file {tmp_path}/token"):
        text = json.dumps(good).encode()
        assert "error" not in ask(text)
        for old, new in ((b"[7]", b"[]"), (b"[7]", b"[7" + b",7" * 256 + b"]"), (b": 10,", b": 61000,")):
            assert "beyond what it serves" in ask(text.replace(old, new))["error"]["message"]
        assert "no such rail" in ask(text.replace(b'"rail": 0', b'"rail": 9'))["error"]["message"]

        for _ in range(200):
            at = chance.randrange(len(text))
            ask(text[:at] + bytes([chance.choice(b'0189-"{}[],x\xff')]) + text[at + 1 :])
        hosts.run(1, f"--token-file {tmp_path}/token gpu02").ok()


def test_a_job_names_a_slow_adapter_and_a_missing_host(tmp_path):
    run = StandInHosts(tmp_path, slow_lid=lid_of(3, 1)).job([1, 2, 3, 4], "--gather 6s gpu[01-05]")
    assert sorted(suspects(run, "kind", "host", "device", "symptom")) == [
        ("adapter", "gpu03", "mlx5_1", "slow"),
        ("host", "gpu05", None, "no_responder"),
    ]
    assert sum("gbps" in pair for pair in run.json["pairs"]) == 4 * 3 * 2


def test_an_adapter_that_takes_no_writes(tmp_path):
    run = StandInHosts(tmp_path, dead_lid=lid_of(3, 0)).job([1, 2, 3, 4], "gpu[01-04]")
    assert suspects(run, "kind", "host", "device") == [("adapter", "gpu03", "mlx5_0")]


def test_a_host_that_dies_costs_only_its_own_pairs(tmp_path):
    hosts = StandInHosts(tmp_path, rails=1)
    arguments = "--serve --json --duration 20ms --for 6s gpu[01-04]"
    others = [hosts.start(host, arguments) for host in (1, 2, 3)]
    with hosts.start(4, arguments, log=tmp_path / "log") as doomed:
        wait_until((tmp_path / "log").exists, "its first pair")
        doomed.kill()

    run = execute("ibmesh --merge --json", input="".join(each.communicate()[0] for each in others).encode())
    living = [pair for pair in run.json["pairs"] if "gpu04" not in (pair["from"]["host"], pair["to"]["host"])]
    assert [pair["state"] for pair in living] == ["ok"] * 6
    assert (run.status, suspects(run, "host", "symptom")) == (1, [("gpu04", "no_responder")])


def test_a_burn_in_gives_each_links_errors_for_its_bytes(tmp_path):
    hosts = StandInHosts(tmp_path)
    with hosts.start(1, f"--json --for 5s --html {tmp_path}/page.html", log=tmp_path / "log") as process:
        wait_until((tmp_path / "log").exists, "the load")
        counters = hosts.sysfs(1) / "class/infiniband/mlx5_1/ports/1/counters"
        write(counters, {"symbol_error": 7, "port_rcv_data": 500_000})
        result = json.loads(process.communicate()[0])

    assert [(link["errors"], link["received_bytes"]) for link in result["links"]] == [(0, 0), (7, 2_000_000)]
    assert result["links"][0]["seconds"] >= 5
    assert [(each["kind"], each["symptom"]) for each in result["suspects"]] == [("cable", "errors")]
    assert process.returncode == 1 and "7 errors in 2" in (tmp_path / "page.html").read_text()


@pytest.fixture(scope="module")
def plan(tree):
    return Plan(tree)


def test_the_plan_loads_every_link_and_shares_none_in_a_round(plan):
    assert plan.routes.links_in_use() and not plan.unloaded_links() and not plan.shares_within_a_round()


def test_a_small_job_lists_the_cables_that_it_cannot_load(plan, tree):
    for source in (f"--load-cache {plan.bundle}", "--routes"):
        run = tree.ours(f"ibmesh --bandwidth --dry-run --json {source} node00000,node00005").ok()
        ((pair,),) = run.json["rounds"]
        ends = pair["from"]["guid"], pair["to"]["guid"]
        loaded = {plan.routes.cable(link) for way in (ends, ends[::-1]) for link in plan.routes.links(*way)}
        uncovered = {frozenset((end["name"], end["port"]) for end in place) for place in run.json["uncovered"]}
        assert len(uncovered | loaded) == len(uncovered) + len(loaded) == run.json["cables"]


@pytest.mark.parametrize("count", [0, 1, 2])
def test_slow_cables_are_named(plan, count):
    uplinks = [cable for cable in plan.loaded_cables() if any("leaf" in name for name, _ in cable)]
    assert [seed for seed in range(8) if not plan.is_right(random.Random(seed), count, uplinks)] == []


def test_cables_that_all_pairs_cross_together_are_named_together(plan):
    """With only two pods, what goes up one cable to a core switch always comes down the same other one."""
    users = {cable: {pair for pair, used in plan.cables.items() if cable in used} for cable in plan.loaded_cables()}
    one, other = next(both for both in itertools.combinations(users, 2) if users[both[0]] == users[both[1]])
    ((kind, reason),) = suspects(plan.merge(plan.table(random.Random(1), [one])), "kind", "reason")
    assert kind == "path" and all(f'"{name}" port {port}' in reason for name, port in one | other)


def test_a_table_as_people_save_it(plan):
    cable = next(iter(max(plan.cables.values(), key=len)))
    table = plan.table(random.Random(1), [cable])
    for guid, (name, _) in plan.routes.adapters.items():
        table = table.replace(guid, name.upper().replace(" ", ":"))
    saved = "\ufeffResults of Monday\r\n\r\n" + table.replace(",", ";").replace(".", ",").replace("\n", "\r\n")

    wanted = plan.merge(plan.table(random.Random(1), [cable])).json["suspects"]
    assert plan.merge(saved.replace("from;to;gbps", "From;To;Gbps")).json["suspects"] == wanted != []

    damaged = plan.merge(table + "node00001,node00002,fast\nnowhere,node00001,190\n")
    assert damaged.json["suspects"] == wanted
    assert "'fast' is no plain number" in damaged.err and "no host 'nowhere'" in damaged.err


def test_text_stays_text_on_the_page(tmp_path):
    table = "from,to,gbps\n<script>,b&c,190\nb&c,<script>,20\n"
    run = execute(f"ibmesh --merge --html {tmp_path}/page.html", input=table.encode())
    page = (tmp_path / "page.html").read_text()
    assert run.status == 1 and "<script>" in html.unescape(page) and "<script>" not in page
