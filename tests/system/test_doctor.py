"""ibdoctor: each fault is planted, and must give its finding, at its place, and no other warning."""
import re
import subprocess

import pytest

from lab import Fabric, Guest, execute, fattree

LEAF0, LEAF1, LEAF2, SPINE0 = (f"S-0002c90300{tail}" for tail in ("a00000", "a00010", "a00020", "b00000"))
TREE = fattree(2, 8)


def host(number):
    return f"H-{0x0002C90300100000 + 16 * number:016x}"


def warnings(run):
    found = [each for each in run.json["findings"] if each["severity"] != "note"]
    assert run.status == max([0, *({"warning": 1, "critical": 2}[each["severity"]] for each in found)]), run.err
    return sorted((each["check"], *(f"{end['name']}:{end.get('port', '')}" for end in each["place"])) for each in found)


def doctor(fabric, options="", **settings):
    return fabric.ours("ibdoctor --json --window 200ms -t 200 " + options, **settings)


def growing(fabric, *places):
    """Within the block, counters rise with each read: each place is a switch, a port, a counter and a step."""
    return fabric.firmware("growing", counters=[(fabric.lid("0x" + switch[2:]), *rest) for switch, *rest in places])


def rewired(text, *cables, rate="4xHDR"):
    """`text` with these cables, each of two (node, port), in place of what those ports had. An end of None unplugs."""
    records = {re.search(r'"(.*?)"', record)[1]: record for record in text.strip().split("\n\n")}

    def unplug(node, port):
        line = re.search(rf'\n\[{port}\]\t"(.*?)"\[(\d+)\].*', records[node])
        if line:
            records[node] = records[node].replace(line[0], "")
            unplug(line[1], line[2])

    for end in filter(None, sum(cables, ())):
        unplug(*end)
    for one, other in filter(all, cables):
        for (node, port), (peer, peer_port) in ((one, other), (other, one)):
            records[
                node
            ] += f'\n[{port}]\t"{peer}"[{peer_port}]\t\t# {"lid 0 lmc 0 " * (node[0] == "H")}"" lid 0 {rate}'
    return "\n\n".join(records.values()) + "\n"


@pytest.mark.parametrize(
    "options, no_smi", [("--routes", 0), ("", 1), ("--local --state s", 0), ("--local --state s", 1)]
)
def test_a_healthy_fabric(fresh, options, no_smi):
    run = doctor(fresh, "--skip locked-memory " + options, WIRE_NO_SMI=no_smi)
    assert run.json["findings"] == [] and run.json["complete"] and run.wire["sets"] == 0
    assert {"link-degraded", "link-errors"} <= set(run.json["checked"])
    assert ("sm-missing" in run.json["checked"]) == ("--local" not in options)


@pytest.mark.parametrize(
    "counter, step, check",
    [("SymbolErrorCounter", 3, "link-errors"), ("LinkDownedCounter", 1, "link-flap")]
    + [("PortXmitDiscards", 5, "discards"), ("PortXmitWait", 10**7, "congestion")],
)
def test_a_growing_counter(fresh, counter, step, check):
    fresh.plant(LEAF2, 1, SymbolErrorCounter=9)
    with growing(fresh, (LEAF1, 5, counter, step)):
        run = doctor(fresh)
    assert warnings(run) == [(check, "pod00-leaf01:5", "pod00-spine00:2")]
    assert [each["check"] for each in run.json["findings"] if each["place"][0]["name"] == "pod00-leaf02"] == [
        "old-errors"
    ]


def test_a_dead_switch_is_one_finding(fresh):
    fresh.console(*(f'Error "{SPINE0}"[{port}] 100' for port in range(1, 9)))
    run = doctor(fresh)
    assert [each[0] for each in warnings(run)] == ["silent-node"]
    assert (
        "8 links are up" in run.json["findings"][0]["evidence"]
        and "pod00-spine00" in run.json["findings"][0]["evidence"]
    )


def test_a_link_that_is_not_active_is_one_finding(fresh):
    fresh.ours("ibportstate -D 0,1 6 down").ok()
    assert warnings(doctor(fresh, "--routes")) == [("link-not-active", "pod00-leaf00:6", "pod00-spine01:1")]
    traces = [fresh.ours(f"ibtracert --node node{number:05}") for number in range(4, 8)]
    assert ["port 6, which is not active" in run.err for run in traces if run.status] == [True]


def test_a_duplicate_lid_or_guid_is_one_finding(fresh):
    fresh.ours("ibnetdiscover --json good.json").ok()
    fresh.ours(f"ibportstate -D 0,1,3 1 lid {fresh.lid('0x0002c90300100051')}").ok()
    assert [each[0] for each in warnings(doctor(fresh, "--routes"))] == ["duplicate-lid"]
    fresh.console(f'Guid "{host(5)}" 0x0002c90300100090')
    found = warnings(doctor(fresh, "--expect good.json --skip duplicate-lid"))
    assert [each[0] for each in found] == ["duplicate-guid"]


def test_a_dead_agent(fresh):
    assert warnings(doctor(fresh, WIRE_DEAD_PMA=fresh.lid("0x0002c90300a00010"))) == [
        ("counters-unreadable", "pod00-leaf01:")
    ]


def test_no_subnet_manager_is_one_finding():
    with Fabric(TREE, FABRIC_SM="0") as fabric:
        assert warnings(doctor(fabric, "--routes")) == [("sm-missing",)]


def test_five_faults_at_once():
    with Fabric(rewired(TREE, ((LEAF2, 2), (host(9), 1)), (("S-0002c90300a00050", 7), None), rate="1xHDR")) as fabric:
        fabric.console(f'Error "{host(6)}"[1] 100')
        fabric.plant("S-0002c90300a00070", 1, LinkErrorRecoveryCounter=255)
        with growing(fabric, (LEAF0, 6, "PortRcvErrors", 2)):
            assert warnings(doctor(fabric)) == [
                ("counter-saturated", "pod01-leaf03:1", "node00028 mlx5_0:1"),
                ("link-errors", "pod00-leaf00:6", "pod00-spine01:1"),
                ("link-slow", "pod00-leaf02:2", "node00009 mlx5_0:1"),
                ("silent-node", "pod00-leaf01:3", "node00006 mlx5_0:1"),
                ("uplink-pattern", "pod01-leaf01:"),
            ]


@pytest.mark.parametrize("port, check", [(255, "route-unreachable"), (5, "route-loop")])
def test_a_broken_route(fresh, port, check):
    lid = fresh.lid("0x0002c90300100051")
    block = bytearray.fromhex(fresh.stock(f"smpdump -D 0,1,5,2 0x19 {lid // 64}").out.split("SMP")[0])
    block[lid % 64] = port
    fresh.send_set(f"0,1,5,2 0x19 {lid // 64} {block.hex()}")
    run = doctor(fresh, "--routes")
    (found,) = warnings(run)
    assert found[0] == check and any(end.startswith("pod00-leaf01:") for end in found[1:])
    assert run.json["findings"][0]["evidence"].startswith("31 routes lost")


@pytest.fixture
def offline(tmp_path):
    def run(text, expected=None, options=""):
        (tmp_path / "now").write_text(text)
        (tmp_path / "then").write_text(expected or "")
        return execute(f"ibdoctor --json --load-cache now {'--expect then' * bool(expected)} {options}", cwd=tmp_path)

    return run


def without(text, *nodes):
    text = rewired(text, *(((node, port), None) for node in nodes for port in range(1, 9)))
    return "\n\n".join(record for record in text.split("\n\n") if not any(node in record for node in nodes))


def test_cabling_against_a_saved_fabric(offline):
    def differences(now, then=TREE):
        return warnings(offline(now, then))

    assert differences(TREE) == []
    cut = rewired(TREE, ((LEAF1, 5), None))
    assert differences(cut) == [("cable-missing", "pod00-leaf01:5", "pod00-spine00:2")]
    assert differences(TREE, cut) == [("cable-new", "pod00-leaf01:5", "pod00-spine00:2")]
    swapped = rewired(TREE, ((LEAF1, 1), (host(5), 1)), ((LEAF1, 2), (host(4), 1)))
    assert differences(swapped) == [("cable-swapped", "pod00-leaf01:2", "node00004 mlx5_0:1")]
    spare = without(TREE, host(5))
    assert differences(rewired(spare, ((LEAF1, 2), (host(4), 1))), spare) == [
        ("cable-moved", "node00004 mlx5_0:1", "pod00-leaf01:2")
    ]
    assert differences(TREE, spare) == [("node-new", "node00005 mlx5_0:1", "pod00-leaf01:2")]
    assert differences(without(TREE, LEAF1, *map(host, range(4, 8)))) == [("node-missing", "pod00-leaf01:")]
    new_card = TREE.replace("2c90300100050", "2c9030010005f")
    assert [each["check"] for each in offline(new_card, TREE).json["findings"]] == ["node-replaced"]
    replaced = offline(new_card.replace("node00005", "node00099"), TREE)
    assert len(warnings(replaced)) == 1 and "in its place" in replaced.json["findings"][0]["evidence"]


def test_cabling_against_its_own_pattern(offline):
    assert warnings(offline(without(TREE, *map(host, range(4, 8))))) == []
    assert [each[0] for each in warnings(offline(without(TREE, SPINE0)))] == ["uplink-pattern"]
    no_leaf = without(TREE, "S-0002c90300a00050", *map(host, range(20, 24)))
    assert [(each["check"], each["severity"]) for each in offline(no_leaf).json["findings"]] == [
        ("uplink-pattern", "note")
    ]
    assert [each[0] for each in warnings(offline(without(no_leaf, SPINE0)))] == ["uplink-pattern"]
    spare = without(TREE, host(3), host(7))
    assert warnings(offline(rewired(spare, ((LEAF0, 4), (LEAF1, 4))))) == [
        ("cable-stray", "pod00-leaf00:4", "pod00-leaf01:4")
    ]


def test_hosts_with_too_few_adapters_or_no_name(offline):
    paired = re.sub(r"node(\d+) mlx5_0", lambda name: f"gpu{int(name[1]) // 2} mlx5_{int(name[1]) % 2}", TREE)
    assert warnings(offline(without(paired, host(9)))) == [("host-adapters", "gpu4:")]
    run = offline(paired.replace("gpu4 mlx5_1", "localhost HCA-1"))
    assert warnings(run) == [] and [each["check"] for each in run.json["findings"]] == ["host-adapters", "node-names"]


def test_checks_are_chosen_and_tuned_from_a_file(offline, tmp_path):
    cut = rewired(TREE, ((LEAF1, 5), None))
    (tmp_path / "options").write_text("\ufeffOur checks\r\nSeverity = uplink-pattern:critical\r\n")
    statuses = [
        offline(cut, options=it).status
        for it in ("", "--options options", "--skip cabling", "--only links", "--only x", "--only routing")
    ]
    assert statuses == [1, 2, 0, 0, 3, 3]


@pytest.mark.parametrize("option", ["ports", "rate"])
def test_a_demand_on_this_host_is_refused_where_it_would_go_unchecked(offline, tmp_path, option):
    for run in (offline(TREE, options=f"--{option} 400"), execute(f"ibdoctor --hosts gpu1 --{option} 400")):
        assert run.status == 3 and f"--{option} does not go with" in run.err
    (tmp_path / "options").write_text(f"{option} = 400\n")
    assert offline(TREE, options="--options options").status == 0


def test_local_reads_the_facing_port_and_counts_since_its_last_run(fresh):
    def brief(options=""):
        return fresh.ours("ibdoctor --local --brief --state state --skip locked-memory " + options)

    fresh.plant(LEAF0, 1, SymbolErrorCounter=40)
    assert brief().ok().out == "OK\n"
    fresh.plant(LEAF0, 1, SymbolErrorCounter=47)
    fresh.plant(LEAF0, 2, SymbolErrorCounter=99)
    run = brief()
    assert run.status == 1 and re.fullmatch(
        r"WARNING link-errors: SymbolErrorCounter \+7 in .* at pod00-leaf00 port 1\n", run.out
    )
    assert run.wire["smp"] + run.wire["perf"] < 20 and run.wire["sa"] == 0
    assert brief().status == 1 and brief("--hold 0").ok().out == "OK\n"


def local_command(sysfs):
    return (
        f"ibdoctor --local --json --window 1ms --skip locked-memory --sysfs-root {sysfs.root} "
        f"--state {sysfs.root}/s "
    )


ROCE = {
    "link_layer": "Ethernet",
    "gids__1": "::ffff:10.0.0.1",
    "gid_attrs__types__1": "RoCE v2",
    "gid_attrs__ndevs__1": "eth0",
    "hw_counters__sent_pkts": 0,
}
PCI = {
    f"..__..__device__{name}": value
    for name, value in {
        "current_link_speed": "16.0 GT/s PCIe",
        "max_link_speed": "16.0 GT/s PCIe",
        "max_link_width": 16,
    }.items()
}


@pytest.mark.parametrize(
    "before, now, options, check",
    [
        ({}, {}, "--ports 2 --rate 200", None),
        ({}, {"state": "1: DOWN", "phys_state": "2: Polling"}, "", "port-down"),
        ({}, {"state": "1: DOWN", "phys_state": "2: Polling"}, "--ports 1", None),
        ({}, {"rate": "100 Gb/sec (2X HDR)"}, "", "port-slow"),
        ({}, {"rate": "100 Gb/sec (2X HDR)"}, "--rate 200", "port-slow"),
        ({}, {**PCI, "..__..__device__current_link_width": 8}, "", "pcie-link"),
        ({"gid_attrs__types__1": "IB/RoCE v1"}, {}, "", "roce-gid"),
        ({"gid_attrs__ndevs__1": "eth1"}, {}, "", "roce-mtu"),
        ({"link_layer": "InfiniBand"}, {}, "", "umad-access"),
        ({"hw_counters__packet_seq_err": 4}, {"hw_counters__packet_seq_err": 9}, "", "retransmissions"),
        ({"hw_counters__np_cnp_sent": 4}, {"hw_counters__np_cnp_sent": 10**7}, "", "congestion-notifications"),
        ({"counters__symbol_error": 4}, {"counters__symbol_error": 9}, "", "link-errors"),
    ],
)
def test_this_host(sysfs, before, now, options, check):
    command = local_command(sysfs)
    sysfs.port("mlx5_0", **ROCE)
    sysfs.port("mlx5_1", **{**ROCE, **before})
    for netdev, mtu in (("eth0", "9000"), ("eth1", "1500")):
        (sysfs.root / "class/net" / netdev).mkdir(parents=True)
        (sysfs.root / "class/net" / netdev / "mtu").write_text(mtu)
    execute(command)
    sysfs.port("mlx5_1", **{**ROCE, **before, **now})
    found = warnings(execute(command + options))
    assert [(name, place.split()[-1]) for name, place in found] == [(check, "mlx5_1:1")] * bool(check)


def test_an_ethernet_port_does_not_fill_in_for_an_infiniband_one(sysfs):
    sysfs.port("mlx5_0", rate="400 Gb/sec (4X NDR)")
    sysfs.port("mlx5_bond_0", **ROCE)
    command = local_command(sysfs) + "--skip umad-access --rate 400 --ports "
    assert warnings(execute(command + "1")) == []
    assert [each[0] for each in warnings(execute(command + "2"))] == ["port-down"]


def test_a_stuck_device_and_a_missing_one(sysfs):
    command = local_command(sysfs) + "--deadline 2s"
    sysfs.port("mlx5_0", **ROCE)
    assert [each[0] for each in warnings(execute(command + " --ports 2"))] == ["port-down"]
    subprocess.run(["mkfifo", sysfs.port("mlx5_1", state=None) / "state"], check=True)
    assert [each[0] for each in warnings(execute(command))] == ["device-unreadable"]


def test_on_roce(guest):
    run = guest.run("ibdoctor --json")
    assert warnings(run) == [] and {"roce-gid", "retransmissions"} <= set(run.json["checked"])
    limited = guest.run("ulimit -l 64; " + Guest.AS_USER + "ibdoctor --json")
    assert [each[0] for each in warnings(limited)] == ["locked-memory"]


def test_errors_from_the_history():
    hostile = "</script><img src=x onerror=raised.push(1)><!--&amp;"
    with Fabric(TREE.replace("pod00-leaf01", hostile)) as fabric:
        for errors in (0, 30, 70):
            fabric.plant(LEAF1, 5, SymbolErrorCounter=errors)
            fabric.ours("ibcollect --fabric --db history.db").ok()
        run = doctor(fabric, "--db history.db")
        assert warnings(run) == [("link-errors", hostile + ":5", "pod00-spine00:2")]
        assert re.match(r"SymbolErrorCounter \+70 in [\d.]+ s of history", run.json["findings"][0]["evidence"])
