"""What production fabrics do: they pause, change, have keys and partitions, and route adaptively."""
import re
from collections import Counter

import pytest
from lab import Fabric, execute, fattree
from test_doctor import LEAF0, TREE, doctor, warnings

HOST = "0x0002c90300100051"


@pytest.fixture(scope="module")
def pod():
    """400 hosts and 40 switches."""
    with Fabric(fattree(1)) as fabric:
        yield fabric


def checks(run):
    return [each["check"] for each in run.json["findings"] if each["check"] != "locked-memory"]


@pytest.mark.parametrize("options, most", [("", 16), ("-o 1", 2), ("-o 2", 4), ("-o 32", 64)])
def test_a_pause_is_not_answered_with_more_smps(pod, options, most):
    run = pod.ours("ibnetdiscover -p " + options, WIRE_PAUSE_MS=500).ok()
    assert run.wire["peak_smp"] <= most and run.out == pod.ours("ibnetdiscover -p").out


def test_each_table_is_asked_for_once_and_awaited(pod):
    run = pod.ours("ibcollect --fabric --json -t 200", WIRE_TABLE_MS=300).ok()
    assert (run.wire["tables"], run.wire["sa"], run.wire["smp"]) == (5, 6, 0)


def test_a_busy_sa_means_the_last_topology_and_no_walk(pod):
    command = "ibcollect --fabric --textfile busy.prom --json -t 50"
    first = pod.ours(command, WIRE_TABLE_MS=60000)
    assert first.status == 2 and first.wire["smp"] < 5
    healthy = pod.ours(command + "00").ok().json
    busy = pod.ours(command, WIRE_TABLE_MS=60000)
    assert busy.status == 1 and busy.wire["smp"] < 5 and busy.wire["tables"] == 4
    assert "topology_time" in busy.json and "topology_time" not in healthy
    assert [each["answered"] for each in busy.json["ports"]] == [True] * len(healthy["ports"])
    assert float(re.search(r"age_seconds\S+ ([\d.]+)\n", (pod.directory / "busy.prom").read_text())[1]) > 0


def test_without_a_manager_the_fabric_is_walked():
    with Fabric(TREE, FABRIC_SM_OPTIONS="--once") as fabric:
        run = fabric.ours("ibcollect --fabric --json -t 100").ok()
        assert len(run.json["ports"]) == 192 and run.wire["smp"] > 100
        assert warnings(doctor(fabric)) == [("sm-missing",)]


LEVELS = """
    def amend(request, answer):
        if (request.mad_class, request.attribute) == (3, 0x35):
            for start in range(56, len(answer) - 63, 64):
                answer[start + 53] = answer[start + 41] % 7 + 1
        if request.mad_class == 4:
            with open("levels", "a") as log:
                print(request.lid, request.sl, file=log)
        return answer"""


@pytest.mark.parametrize(
    "command",
    ["ibqueryerrors", "ibcollect --fabric --json", "ibtop --fabric --count 1 --interval 1ms", "ibdoctor --window 1ms"]
    + ["ibdoctor --window 1ms --hosts node0000[5,9]"],
)
def test_every_sweep_uses_the_level_of_the_path(tree, command):
    own = int(tree.ours("ibaddr -L").out.split()[2])
    (tree.directory / "levels").write_text("")
    with tree.firmware(LEVELS):
        tree.ours(command)
    sent = [tuple(map(int, line.split())) for line in (tree.directory / "levels").read_text().splitlines()]
    assert sent and all(level == lid % 7 + 1 for lid, level in sent if lid != own)


def test_paths_are_kept_from_run_to_run(pod):
    with pod.firmware(LEVELS):
        first = pod.ours("ibcollect --fabric --db paths.db --skip-routes").ok()
        levels = set((pod.directory / "levels").read_text().splitlines())
        (pod.directory / "levels").write_text("")
        second = pod.ours("ibcollect --fabric --db paths.db --skip-routes").ok()
    assert (first.wire["tables"], second.wire["tables"]) == (5, 4)
    assert set((pod.directory / "levels").read_text().splitlines()) == levels


def test_another_subnets_gid_is_refused(tree):
    run = tree.ours("perfquery -R --dgid fec0:0:0:7:2:c903:10:51")
    assert run.status == 255 and "another subnet" in run.err and run.wire["perf"] == 0
    assert tree.ours("perfquery --dgid fe80::2:c903:10:51 1").status == 0


@pytest.mark.parametrize(
    "command, setting",
    [
        ("ibnetdiscover --mads-per-second 500", ""),
        ("iblinkinfo -z cap", "mads_per_second=500"),
        ("ibcollect --fabric --json --options cap", "mads-per-second=500"),
        ("ibdoctor --window 1ms --options cap", "mads-per-second=500"),
    ],
)
def test_the_cap(tree, command, setting):
    (tree.directory / "cap").write_text(setting)
    run = tree.ours(command)
    assert run.seconds >= (run.wire["smp"] + run.wire["perf"] - 2) / 500 > 0.5


PULL = """
    import os, time
    seen = []

    def amend(request, answer, mad_class, after, command):
        seen.append(request.mad_class)
        if request.mad_class == mad_class and seen.count(mad_class) == after:
            with open(os.environ["FABRIC_CONSOLE"], "w") as console:
                print(command, file=console)
            time.sleep(0.05)
        return answer"""


@pytest.mark.parametrize("after", [150, 600])
def test_a_cable_that_is_pulled_during_the_walk_is_one_finding(after):
    with Fabric(fattree(1)) as fabric:
        with fabric.firmware(PULL, mad_class=0x81, after=after, command=f'Unlink "{LEAF0}"[21]'):
            run = doctor(fabric)
    assert warnings(run) == [("link-lost", "pod00-leaf00:21", "pod00-spine00:1")]
    assert "40 switches, 400 adapters" in run.json["summary"]


def test_garbled_blocks_are_read_again(pod):
    tables = pod.ours("dump_fts").ok().out
    for seed in range(4):
        assert pod.ours("dump_fts", WIRE_GARBLE=1, WIRE_SEED=seed).out == tables
        assert warnings(doctor(pod, "--routes", WIRE_GARBLE=1, WIRE_SEED=seed)) == []


def keys_of(fabric, kind):
    guids = [
        port["guid"]
        for node in fabric.ours("ibnetdiscover --json").json["nodes"]
        for port in node["ports"][:1]
        if kind in (node["type"], "all")
    ]
    return {int(guid, 16): 0x5EC2E7000 + number for number, guid in enumerate(guids)}


def test_switches_with_a_key_that_we_lack(fresh):
    with fresh.firmware("keyed", by_guid=keys_of(fresh, "switch")):
        run = doctor(fresh)
        assert checks(run) == ["m-key"] and run.status == 0 and "20 switches, 32 adapters" in run.json["summary"]
        assert checks(doctor(fresh, "--local --state s")) == ["m-key"]
        routes = doctor(fresh, "--routes")
        assert routes.status == 3 and len(routes.json["errors"]) == 1 and "route-loop" not in routes.json["checked"]


def test_hosts_with_a_key_that_we_lack(fresh):
    with fresh.firmware("keyed", by_guid=dict(list(keys_of(fresh, "ca").items())[1:])):
        assert checks(doctor(fresh)) == ["m-key"]


def test_keys_come_from_opensms_file(fresh):
    keys, plain = keys_of(fresh, "all"), fresh.ours("ibnetdiscover -p").out
    (fresh.directory / "guid2mkey").write_text("".join(f"{guid:#018x} {key:#018x}\n\n" for guid, key in keys.items()))
    lid = fresh.lid(HOST)
    with fresh.firmware("keyed", by_guid=keys):
        run = fresh.ours("ibnetdiscover -p -d --m-key-file guid2mkey").ok()
        assert run.out == plain and "5ec2e7" not in run.err and run.wire["timeouts"] == 0
        assert checks(doctor(fresh, "--routes --m-key-file guid2mkey")) == []
        fresh.ours(f"smpquery nodeinfo {lid} --m-key-file guid2mkey").ok()
        fresh.ours(f"ibaddr {lid} --m-key-file guid2mkey").ok()


LIMITED = """
    def amend(request, answer, hosts):
        return b"" if request.mad_class == 4 and request.lid in hosts else answer"""


@pytest.mark.parametrize("no_smi", [0, 1])
def test_a_limited_member_has_a_limited_view(tmp_path, no_smi):
    (tmp_path / "partitions").write_text("Default=0x7fff: ALL=limited, ALL_SWITCHES=full, SELF=full;\n")
    with Fabric(TREE, FABRIC_SM_OPTIONS=f"-P {tmp_path}/partitions") as fabric:
        nodes = fabric.ours("ibnetdiscover --json").json["nodes"]
        hosts = [node["ports"][0]["lid"] for node in nodes if node["type"] == "ca"][2:]
        there = {"SIM_HOST": "H-0002c90300100010", "WIRE_NO_SMI": no_smi}
        with fabric.firmware(LIMITED, hosts=hosts):
            run = doctor(fabric, **there)
            assert checks(run) == ["partial-view"] and run.status == 0
            collected = fabric.ours("ibcollect --fabric --json -t 100", **there).json
            assert [each["cause"] for each in collected["errors"]] == ["no_access"]


@pytest.mark.parametrize("options, words", [("", "limited member of its partitions"), ("--pkey 5", "is not in")])
def test_ibprobe_needs_full_membership(sysfs, options, words):
    sysfs.port("mlx5_0", pkeys__0="0x7fff", pkeys__1="0x0002")
    run = execute(f"ibprobe --sysfs-root {sysfs.root} {options}")
    assert run.status == 2 and words in run.err


def test_ibprobe_takes_a_partition(guest):
    assert guest.run("ibprobe --pkey 0xffff --json").ok().json["pkey_index"] == 0


def test_a_port_without_a_lid_can_be_enabled():
    strict = """
        def amend(request, answer):
            is_invalid = request.method == 2 and b"\\0\\0" in (request.mad[80:82], request.mad[82:84])
            return request.answer(status=0x1C) if is_invalid else answer or request.answer()"""  # ibsim retrains first
    with Fabric(TREE, FABRIC_SM="0") as fabric, fabric.firmware(strict):
        for place in ("0,1,2 1", "0,1 3"):
            assert fabric.ours(f"ibportstate -D {place} enable").ok().wire["sets"] == 1


@pytest.mark.parametrize("command", ["smpquery nodeinfo {}", "ibaddr {}", "ibroute {}", "ibportstate {} 3", "sminfo"])
def test_where_smps_by_lid_fail_they_go_by_route(tree, command):
    command = command.format(tree.lid("0x0002c90300a00050")) + " -t 100"
    plain = tree.ours(command).ok().out
    with tree.firmware('def amend(request, answer): return b"" if request.mad_class == 1 else answer'):
        routed = tree.ours(command).ok().out
    varies = r"(LocalPort:|activity count |Port info).*"
    assert re.sub(varies, "", routed) == re.sub(varies, "", plain)


@pytest.mark.parametrize("enabled", [False, True])
def test_adaptive_routing(fresh, enabled):
    with fresh.firmware("adaptive", enabled=enabled):
        trace = fresh.ours("ibtracert --node node00031").ok()
        routes, job = doctor(fresh, "--routes").ok(), doctor(fresh, "--hosts node0000[0,4]").ok()
    assert ("one possible path" in trace.err) == enabled
    assert checks(routes) == checks(job) == ["adaptive-routing"] * enabled
    assert ({"credit-loop", "route-imbalance"} & set(routes.json["checked"]) == set()) == enabled
    spines = Counter(re.findall(r"spine\d+", str(job.json["links"])))
    assert len(spines) == 4 if enabled else len(spines) <= 2


def test_a_jobs_check_costs_what_its_routes_need(pod):
    run = doctor(pod, "--hosts node000[20-35]").ok()
    assert sum(run.wire[kind] for kind in ("smp", "perf", "sa")) < 400 and len(run.json["links"]) == 16


def planes(lost=None):
    """A saved XDR fabric: four hosts, two leaves and a spine, on four planes."""
    cables = []
    for plane in range(1, 5):
        spine, *leaves = (f"S-{0x100 * number + plane:016x}" for number in (1, 2, 3))
        cables += [(leaf, 3, spine, port) for port, leaf in enumerate(leaves, 1)]
        cables += [(leaves[n // 2], n % 2 + 1, f"H-{n + 1:016x}", plane) for n in range(4) if (n, plane) != lost]
    cables += [(peer, far, node, near) for node, near, peer, far in cables]
    lines = []
    for node in sorted({cable[0] for cable in cables}, reverse=True):
        number = int(node[2:], 16)
        if node[0] == "S":
            name = f"MF0;{['spine01', 'leaf01', 'leaf02'][number // 0x100 - 1]}:Q3400_RA/U{number % 0x100}"
            lines.append(f'\nSwitch\t4 "{node}"\t\t# "{name}" enhanced port 0 lid {number} lmc 0')
        else:
            lines.append(f'\nCa\t4 "{node}"\t\t# "gpu0{number} mlx5_0"')
        for _, near, peer, far in sorted(cable for cable in cables if cable[0] == node):
            guid, lid = (f"({number:x})", f"lid {number} lmc 0 ") if node[0] == "H" else ("", "")
            lines.append(f'[{near}]{guid}\t"{peer}"[{far}]\t\t# {lid}"" lid {int(peer[2:], 16)} 1xXDR')
    return "\n".join(lines) + "\n"


def test_planes_in_a_saved_fabric(tmp_path):
    (tmp_path / "whole").write_text(planes())
    (tmp_path / "lost").write_text(planes(lost=(2, 1)))
    assert checks(execute("ibdoctor --json --load-cache whole", cwd=tmp_path)) == []
    assert warnings(execute("ibdoctor --json --load-cache lost", cwd=tmp_path)) == [("plane-lost", "gpu03 mlx5_0:")]
    drained = execute("ibtopo drain leaf01 --load-cache whole", cwd=tmp_path).ok()
    assert "\ncut off: gpu[01-02]\nlose a rail: \n" in drained.out and drained.out.count("goes down: switch") == 4
