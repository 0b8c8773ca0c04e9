"""ibmesh: merges of made-up results, and probes across a routed fabric in the guest."""
import itertools
import json
import random
import re
import subprocess

import pytest

from clos import FAULTS, HOSTS, Clos, job_results, spine_address, suspects
from lab import ROOT, execute

PLANTED = [("adapter", "10.1.0.8"), ("switch", "10.200.0.3")]


def merge(text, options="--json"):
    return execute(f"ibmesh --merge {options}", input=text.encode())


@pytest.fixture(scope="module")
def job():
    return list(job_results(40, 2, dead=(7, 1), bad_spine=(0, 3)))


def test_a_merge_of_mixed_and_labelled_lines(job):
    labelled = ([f"{task:2}: {line}\r\n" for line in text.splitlines()] for task, text in enumerate(job))
    mixed = "".join(itertools.chain(*itertools.zip_longest(*labelled, fillvalue="")))
    run = merge("\ufeffsrun: job 7 queued and waiting for resources\r\n" + mixed)
    assert (run.status, run.json["complete"], len(run.json["pairs"])) == (1, True, 40 * 2 * 8)
    assert sorted(suspects(run, "kind", "address")) == PLANTED
    assert merge(run.out + job[0]).json["suspects"] == run.json["suspects"]


def test_a_damaged_result_spoils_only_itself(job):
    failed = json.dumps({"schema": 1, "host": "gpu9\x1b[2J", "errors": [{"message": "no rail"}]})
    run = merge(job[0][:900] + "\n" + "".join(job[1:]) + failed)
    assert sorted(suspects(run, "kind", "address")) == PLANTED and len(run.json["errors"]) == 2
    assert "line 1: it is cut short" in run.err and "no rail" in run.err and "\x1b" not in run.err


@pytest.mark.parametrize("text", ["", "notes\n", "{}", '{"schema": 1, "pairs": []}', '{"schema": 1, "pairs": [7]}'])
def test_no_evidence_is_no_verdict(text):
    run = merge(text)
    assert (run.status, run.json["errors"][0]["cause"]) == (2, "bad_input")


def test_the_matrix_and_the_textfile(job, tmp_path):
    small = merge("".join(job_results(10, 1, dead=(2, 0), bad_spine=(9, 0))), "").out
    assert [line.count("X") for line in small.splitlines()[1:4]] == [1, 1, 8]
    assert "adapter gpu0002 mlx5_0 (10.0.0.3): nothing answers" in small
    assert "RAIL" in merge("".join(job), f"--textfile {tmp_path}/mesh.prom").out
    metrics = (tmp_path / "mesh.prom").read_text()
    assert 'infiniband_mesh_suspect_pairs{kind="switch",place="10.200.0.3",symptom="loss"}' in metrics
    alerted = re.findall(r"infiniband_mesh_\w+", (ROOT / "etc/alerts.yml").read_text())
    assert alerted and all("\n" + name in metrics for name in alerted)
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


def chance_losses(chance, loss_of):
    """Four hosts probe each other on 16 flows, which lose datagrams at the rate `loss_of(source, target, flow)`."""

    def end(host):
        return {"host": f"gpu{host}", "device": "mlx5_0", "address": f"10.0.0.{host}", "rail": 0}

    def pair(source, target):
        lost = [[chance.random() < loss_of(source, target, flow) for _ in range(12)] for flow in range(16)]
        counts = {
            "flows": {"sent": 16, "lost": sum(map(any, lost))},
            "small": {"sent": 128, "lost": sum(sum(flow[:8]) for flow in lost)},
            "full": {"sent": 64, "lost": sum(sum(flow[8:]) for flow in lost)},
        }
        return {"from": end(source), "to": end(target), "state": "lossy" if any(map(any, lost)) else "ok", **counts}

    pairs = [pair(*way) for way in itertools.permutations(range(1, 5), 2)]
    return json.dumps({"schema": 1, "errors": [], "pairs": pairs})


def test_flows_that_escape_by_chance_do_not_clear_a_lossy_link():
    for seed in range(300):
        results = chance_losses(random.Random(seed), lambda source, target, flow: 0.2 * (target == 4))
        assert suspects(merge(results), "kind", "host") == [("adapter", "gpu4")], seed


@pytest.mark.parametrize("spines", [2, 3])
def test_a_lossy_spine_that_was_not_traced_blames_no_adapter(spines):
    def loss_of(source, target, flow):
        return 0.3 * ((source == 4) != (target == 4) and flow % spines == 0)  # gpu4 is alone on its leaf

    for seed in range(100):
        assert suspects(merge(chance_losses(random.Random(seed), loss_of)), "kind") == [("path",)], seed


def with_leaves(swapped):
    """Eight hosts whose two rails are each on a leaf of their own, but for the host that has them swapped."""
    for host, text in enumerate(job_results(8, 2, dead=None, bad_spine=(9, 0))):
        result = json.loads(text)
        for end in (pair["from"] for pair in result["pairs"]):
            end.update(switch_name=f"leaf{end['rail'] ^ (host == swapped)}", switch_port=f"Ethernet1/{host + 1}")
        yield json.dumps(result) + "\n"


@pytest.mark.parametrize("has_plan", [False, True])
def test_a_rail_on_the_wrong_leaf(tmp_path, has_plan):
    rows = [f"leaf{rail},{host + 1},gpu{host:04},mlx5_{rail}" for host in range(8) for rail in range(2)]
    (tmp_path / "plan.csv").write_text("\n".join(["Source,Source Port,Destination,Destination Port", *rows, ""]))
    options = f"--json --expect {tmp_path}/plan.csv" if has_plan else "--json"

    merge("".join(with_leaves(None)), options).ok()
    run = merge("".join(with_leaves(3)), options)
    assert sorted(suspects(run, "device", "host", "symptom")) == [(f"mlx5_{n}", "gpu0003", "wrong_leaf") for n in "01"]


@pytest.fixture(scope="module")
def clos():
    with Clos() as running:
        yield running


def states(run):
    return [pair["state"] for pair in run.json["pairs"]]


def test_an_ordinary_user_needs_nothing_on_the_peer(clos):
    counters = "cd /sys/class/infiniband/rh21/ports/1/cm_rx_msgs; cat sidr_req req"
    before = clos.run(counters).ok().out.split()
    run = clos.probe(f"{HOSTS[21]} 2001:db8:2:1::2").ok()
    assert [(pair["small"], "flows" in pair) for pair in run.json["pairs"]] == [({"sent": 16, "lost": 0}, False)] * 2
    assert clos.run(counters).out.split() == [str(int(before[0]) + 32), "0"]


def test_ibreach_asks_the_kernel_of_the_peer(clos):
    # Every host of the fabric is this one, so ibreach must not see its own addresses.
    hiding = "int getifaddrs(void) { return -1; }"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", clos.shared / "hide.so"], input=hiding, text=True, check=True)
    rule = f"to {HOSTS[21]} iif lo lookup 111 pref 900"
    with clos.changed(f"ip rule add {rule}", f"ip rule del {rule}"):
        run = clos.run(f"LD_PRELOAD=out/hide.so ibreach --json --state reach.db {HOSTS[21]}").ok()
    (found,) = run.json["results"]
    assert (found["reason"], found["roce"]["device"]) == ("its kernel answers over RoCE", "rh11")


def test_a_healthy_fabric_has_no_suspect(clos):
    with clos.responders(12, 21):
        run = clos.probe(f"{HOSTS[12]} 2001:db8:2:1::2 --count 4").ok()
    assert run.json["suspects"] == []
    for pair in run.json["pairs"]:
        assert (pair["full"], pair["echoes"]["lost"], pair["to"]["mtu_bytes"]) == ({"sent": 128, "lost": 0}, 0, 4096)


@pytest.mark.parametrize("spine, fault", list(enumerate(FAULTS, 1)))
def test_the_bad_spine_is_named(clos, spine, fault):
    with clos.responders(21), clos.fault(fault, spine):
        run = clos.probe(HOSTS[21])
    assert suspects(run, "kind", "address", "symptom") == [("switch", spine_address(spine), FAULTS[fault][2])]
    assert run.status == 1


def test_a_bad_spine_over_ipv6(clos):
    with clos.responders(21), clos.fault("total loss", 3):
        assert suspects(clos.probe("--count 2 2001:db8:2:1::2"), "kind", "address") == [("switch", "2001:db8:f:31::2")]


def test_a_job_finds_a_spine_from_both_sides(clos):
    both_ways = "tc -n spine2 qdisc add dev leaf1 root netem loss 30%", "tc -n spine2 qdisc del dev leaf1 root"
    with clos.fault("30% loss", 2), clos.changed(*both_ways):
        run = clos.run(
            f"""for host in 11 21; do
                  ibmesh -C rh$host --serve --json --gather 3s {HOSTS[11]},{HOSTS[21]} | sed "s/^/h$host: /" >$host &
                done; wait; cat 11 21 | ibmesh --merge --json"""
        )
    ((kind, members),) = suspects(run, "kind", "members")
    assert (kind, sorted(each["address"] for each in members)) == ("switch", [spine_address(2, 1), spine_address(2, 2)])


def test_a_loss_in_one_direction_is_named_beside_a_lossy_spine(clos):
    link = "tc -n leaf2 qdisc {} dev h2 root"
    clos.run(f"echo {spine_address(3)} spine3 >names").ok()
    with (
        clos.responders(12, 21, 22),
        clos.changed(link.format("add") + " netem loss 20%", link.format("del")),
        clos.fault("total loss", 3),
    ):
        run = clos.probe(f"-C rh12 --switch-names names {HOSTS[21]} {HOSTS[22]}")
    assert sorted(suspects(run, "kind", "address", "name")) == [
        ("adapter", HOSTS[22], None),
        ("switch", spine_address(3), "spine3"),
    ]
    assert all(each["next_step"] for each in run.json["suspects"])


def test_a_late_host(clos):
    link = "tc -n leaf2 qdisc {} dev h2 root"
    with clos.responders(21, 22), clos.changed(link.format("add") + " netem delay 1s", link.format("del")):
        run = clos.probe(f"-C rh12 --flows 4 --late 900ms --wait 6s {HOSTS[21]} {HOSTS[22]}")
    assert suspects(run, "kind", "address", "symptom") == [("adapter", HOSTS[22], "late")]
    assert all(it["least_round_trip_us"] <= it["round_trip_us"] <= it["tail_round_trip_us"] for it in run.json["pairs"])


def test_the_jobs_gid_is_probed(clos):
    """Its VLAN leads nowhere."""
    add = "ip link add link h11 name h11.7 type vlan id 7 && ip addr add 10.7.0.1/24 dev h11.7 && ip link set h11.7 up"
    with clos.responders(21, options="--tell-names"), clos.changed(add, "ip link del h11.7"):
        gids = "cd /sys/class/infiniband/rh11/ports/1/gids; until grep -l 0a07:0001 *; do sleep 0.1; done"
        index = clos.run(gids).ok().out.split()[0]
        with clos.changed("echo 127.0.0.9 far8 >>/etc/hosts", ":"):
            run = clos.run(f"NCCL_IB_GID_INDEX={index} ibmesh --json -C rh11 --flows 4 far8")
    assert run.status == 1 and [pair["from"]["address"] for pair in run.json["pairs"]] == ["10.7.0.1"]


def test_writes_cross_the_fabric_both_ways(clos):
    received = "cat /sys/class/infiniband/rh{11,21}/ports/1/hw_counters/rcvd_pkts"
    clos.run("echo open sesame >token").ok()
    before = clos.run(received).ok().out.split()
    with clos.responders(21, options="--bandwidth --token-file token"):
        run = clos.probe(f"--bandwidth --token-file token --connections 8 --wait 20s {HOSTS[21]}")

    assert [(pair["to"]["device"], len(pair["connection_gbps"])) for pair in run.json["pairs"]] == [
        ("rh21", 8),
        ("rh11", 8),
    ]
    # A figure rests on more than 0.1 s of writes, and no packet has more than 4,096 bytes.
    for pair, old, new in zip(run.json["pairs"], before[::-1], clos.run(received).out.split()[::-1]):
        assert 0 < pair["gbps"] * 1e9 / 8 * 0.1 <= 4096 * (int(new) - int(old))


def test_a_responder_for_probes_takes_no_load(clos):
    with clos.responders(21):
        run = clos.probe(f"--bandwidth {HOSTS[21]}")
    assert (run.status, states(run)) == (1, ["no_responder"])


def test_a_fault_outlasts_the_responder_that_showed_it(clos):
    def await_sample(text):
        script = f"rm -f mesh.prom; until grep -qs '{text}' mesh.prom; do kill -0 $(<prober) || exit; sleep 0.2; done"
        return clos.run(script + "; cat mesh.prom").ok().out

    prober = f"ibmesh -C rh11 --interval 1s --wait 1s --textfile mesh.prom {HOSTS[21]} >/dev/null 2>&1"
    with clos.changed(prober + " & echo $! >prober", "kill $(<prober)"):
        with clos.fault("small MTU", 1):
            with clos.responders(21):
                await_sample('symptom="mtu"')
            assert all('symptom="mtu"' in await_sample("pair_ok") for _ in range(2))
        with clos.responders(21):
            assert "suspect_pairs{" not in await_sample("pair_ok.* 1$")


@pytest.mark.parametrize("options, device", [("", None), ("--tell-names", "rh21"), ("--allow 127.0.0.1", "rh21")])
def test_a_name_leads_to_the_rails_of_its_host(clos, options, device):
    with clos.responders(21, options=options), clos.changed("echo 127.0.0.9 far7 >>/etc/hosts", ":"):
        (pair,) = clos.probe("--flows 4 far[7-7]").ok().json["pairs"]
    assert (pair["to"]["host"], pair["to"].get("device"), pair["to"]["address"]) == ("far7", device, HOSTS[21])


def test_the_rate_is_kept_and_the_responder_ends(clos):
    run = clos.run(f"TIMEFORMAT=%R; time ibmesh -C rh11 --rate 8 {HOSTS[12]}").ok()
    assert float(run.err) >= 2
    assert clos.run("timeout 60 ibmesh -C rh21 --serve --for 200ms --json").ok().json["probes_answered"] == 0


def test_the_responder_answers_with_no_more_than_it_got(clos):
    (clos.shared / "ask.py").write_text(
        """import socket
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.settimeout(30)
for session, size in enumerate((32, 1199, 1200)):
    udp.sendto((b"MESH\\1".ljust(15, b"\\0") + bytes([session])).ljust(size, b"\\0"), ("127.0.0.1", 18525))
answer = udp.recv(9000)
print(answer[15], len(answer) <= 1200)"""
    )
    with clos.responders(21):
        assert clos.run("/usr/bin/python3 -S out/ask.py").ok().out == "2 True\n"


def test_no_route_and_no_neighbour(clos):
    assert states(clos.run("ibmesh --json -C rxe0 192.0.2.9 203.0.113.200")) == ["no_neighbour", "no_route"]


def test_a_dead_adapter(clos):
    with clos.changed("rdma link delete rh21", "rdma link add rh21 type rxe netdev h21"):
        run = clos.probe(f"{HOSTS[12]} {HOSTS[21]}")
    assert (run.status, states(run)) == (1, ["ok", "ip_only"])
    assert suspects(run, "kind", "address", "symptom") == [("adapter", HOSTS[21], "ip_only")]


def test_a_pulled_cable(clos):
    with clos.changed("ip link set h22 down", "ip link set h22 up"):
        far, near = clos.probe(f"{HOSTS[12]} {HOSTS[22]}"), clos.probe(HOSTS[11], source=22)
    assert suspects(far, "kind", "address") == [("adapter", HOSTS[22])]
    assert suspects(near, "kind", "device", "symptom") == [("adapter", "rh22", "port_down")]
