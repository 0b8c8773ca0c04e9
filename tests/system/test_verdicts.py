"""The verdicts on hosts as they really are: the roles of ports, PCIe, bonds, drivers' counters, and the prolog."""
import json
import re

import pytest

import scoreboard
from lab import BUILD, Guest, execute
from shapes import EDR, GBE25, GEN4, GEN5, HDR, NDR, Host, write
from test_doctor import warnings
from test_verbs import running

SICK = f"LD_PRELOAD={BUILD}/tests/libsick_netlink.so"


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "sys")


def local(host, options="", form="--json"):
    return execute(f"ibdoctor --local {form} --window 1ms --sysfs-root {host.root} --state {host.root}/s {options}")


def faults(run):
    return [(check, place.split()[-1].split(":")[0]) for check, place in warnings(run)]


def roles(run):
    return {port["device"]: port["role"] for port in run.json["ports"]}


def test_the_quick_part_of_the_scoreboard():
    assert scoreboard.play(scoreboard.every_case(range(3), scoreboard.KINDS)) == []


def test_the_live_part_of_the_scoreboard():
    played_elsewhere = scoreboard.KINDS + scoreboard.CABLE_FAULTS
    kinds = [kind for kind in scoreboard.ALL_KINDS if kind not in played_elsewhere]
    assert kinds and scoreboard.play(scoreboard.every_case([0], kinds)) == []


def test_every_check_has_a_planted_fault():
    listed = {each["check"] for each in execute("ibdoctor --list-checks --json").ok().json["checks"]}
    assert {kind.check for kind in scoreboard.ALL_KINDS if kind.check} == listed


def test_the_scoreboard_counts_each_kind_of_mistake():
    def kinds(check, place, *found):
        findings = [{"check": it, "severity": "warning", "evidence": "", "place": [{"name": "h a1"}]} for it in found]
        return [kind for kind, _ in scoreboard.mistakes(scoreboard.Case("", check, place), findings)]

    assert kinds("port-down", "a1", "port-down") == []
    assert kinds(None, None, "port-down") == ["false alarms"]
    assert kinds("port-down", "a1") == ["missed faults"]
    assert kinds("port-down", "a", "port-down") == ["wrong places"]
    assert kinds("port-down", None, "port-down") == ["wrong places"]


@pytest.mark.parametrize(
    "expected, found, kinds",
    [
        ({"note": True}, {"severity": "note"}, []),
        ({"note": True}, {}, ["false alarms", "missed faults"]),
        ({}, {"severity": "note"}, ["missed faults"]),
        ({"port": 1}, {}, []),
        ({"port": 7}, {}, ["wrong places"]),
        ({"first_end": True}, {}, ["wrong places"]),
        ({}, {"place": []}, ["wrong places"]),
        ({}, {"other_places": [[{"name": "gpu2"}]]}, ["wrong places"]),
        ({"others": ("gpu2",)}, {"other_places": [[{"name": "gpu2"}]]}, []),
        ({"others": ("gpu3",)}, {"other_places": [[{"name": "gpu2"}]]}, ["wrong places"]),
    ],
)
def test_the_scoreboard_minds_severities_ports_and_further_places(expected, found, kinds):
    cable = [{"name": "leaf", "port": 7}, {"name": "gpu1", "port": 1}]
    finding = {"check": "link-slow", "severity": "warning", "evidence": "", "place": cable, **found}
    case = scoreboard.Case("", "link-slow", "gpu1", **expected)
    assert [kind for kind, _ in scoreboard.mistakes(case, [finding])] == kinds


@pytest.mark.parametrize("functions, rails, roce", [(2, 4, False), (2, 4, True), (4, 8, False), (4, 1, True)])
def test_nvlink_management_ports_are_no_rails(host, functions, rails, roce):
    host.nvlink_bridge([f"mlx5_{index}" for index in range(functions)])
    cards = [host.adapter(f"mlx5_{functions + index}", NDR, roce) for index in range(rails)]
    demands = f"--ports {rails} --rate 400"
    assert faults(local(host)) == faults(local(host, demands)) == []
    assert list(roles(local(host)).values()) == ["management"] * functions + ["rail"] * rails
    assert "NVLink management: mlx5_0, mlx5_1" in local(host, form="").out
    for tool in ("ibaddr", "perfquery"):
        assert execute(f"{tool} --json --sysfs-root {host.root}").json["local_port"]["device"] == cards[0].name
    cards[-1].unplug()
    run = local(host, demands)
    assert run.status == 2 and faults(run) == [("port-down", cards[-1].name)]


@pytest.mark.parametrize("cards, functions, roce", [(2, 2, False), (2, 8, True), (4, 3, False)])
@pytest.mark.parametrize("dead", [False, True])
def test_virtual_functions_neither_fail_nor_fill_in(host, cards, functions, roce, dead):
    rails = [host.adapter(f"mlx5_{index}", HDR, roce) for index in range(cards)]
    for index in range(functions):
        host.adapter(f"mlx5_{cards + index}", HDR, roce, up=dead, model="MT4124", parent=rails[0])
    if dead:
        rails[1].unplug()
    run = local(host, f"--ports {cards}" * dead)
    assert (run.status, faults(run)) == ((2, [("port-down", "mlx5_1")]) if dead else (0, []))


def test_a_slower_card_a_disabled_port_and_a_representor_do_not_fill_in(host):
    rails = [host.adapter(f"mlx5_{index}", NDR) for index in range(4)]
    host.adapter("mlx5_4", EDR)
    host.adapter("mlx5_5", GBE25, roce=True)
    host.adapter("mlx5_6", EDR, up=False).unplug("3: Disabled")
    write(host.net / host.adapter("mlx5_7", NDR, roce=True).netdev, {"phys_port_name": "pf0vf1"})
    run = local(host, "--ports 4 --rate 400")
    assert faults(run) == []
    assert list(roles(run).values())[4:] == ["auxiliary", "auxiliary", "disabled", "representor"]
    rails[2].unplug()
    assert faults(local(host, "--ports 4 --rate 400")) == [("port-down", "mlx5_2")]


def test_the_file_of_options_overrules_a_role(host, tmp_path):
    for index in range(3):
        host.adapter(f"mlx5_{index}", NDR, up=index != 2)
    assert faults(local(host)) == [("port-down", "mlx5_2")]
    (tmp_path / "options").write_text("Role = MLX5_2:Unused\r\nrole=mlx5_0:auxiliary\r\n")
    run = local(host, f"--options {tmp_path}/options")
    assert faults(run) == [] and list(roles(run).values()) == ["auxiliary", "rail", "unused"]
    assert "--role takes" in local(host, "--role mlx5_0:fast").err


@pytest.mark.parametrize(
    "rate, link, bridges, words",
    [
        (HDR, (16, 16, 32, 16), [GEN4], None),
        (EDR, (16, 8, 32, 16), [(16, 8, 16, 8)], None),
        (HDR, GEN4, [GEN5, GEN5, (16, 16, 32, 16)], None),
        (NDR, (16, 16, 32, 16), [GEN4], "too little for the port's 400 Gb/s"),
        (NDR, (16, 16, 32, 16), [(16, 16, 32, 16)], "both ends can do 32 GT/s x16"),
        (NDR, GEN5, [(32, 8, 32, 16), (32, 8, 32, 16), GEN5], "the bridge 0000:01:02.0"),
    ],
)
def test_each_pcie_link_is_judged_by_its_weaker_end(host, rate, link, bridges, words):
    host.adapter("mlx5_0", rate, link=link, bridges=bridges)
    run = local(host)
    assert faults(run) == [("pcie-link", "mlx5_0")] * bool(words)
    assert not words or words in run.json["findings"][0]["evidence"]


@pytest.mark.parametrize(
    "members, rails", [(("eth0", "eth1"), 0), (("ens1f0", "ens1f1", "ens2f0"), 0), (("a", "b"), 4)]
)
def test_a_bond_with_a_dead_member(host, members, rails):
    host.bond("mlx5_bond_0", EDR, members)
    for index in range(rails):
        host.adapter(f"mlx5_{index}", NDR)
    assert faults(local(host)) == []
    host.set_member(members[1], "down")
    run = local(host)
    assert faults(run) == [("bond-degraded", "mlx5_bond_0")] and run.status == 1
    assert run.json["findings"][0]["evidence"].startswith(members[1] + " is down")


@pytest.mark.parametrize(
    "driver, growth, check",
    [
        ("mlx5_core", {"rx_icrc_encapsulated": 50000, "req_transport_retries_exceeded": 40}, "driver-errors"),
        ("", {"send_err": 100000}, "driver-errors"),
        ("bnxt_en", {"max_retry_exceeded": 3}, "driver-errors"),
        ("ionic", {"req_tx_retry_excd_err": 3}, "driver-errors"),
        ("mlx5_core", {"req_cqe_error": 12, "req_cqe_flush_error": 9}, "driver-errors"),
        ("mlx5_core", {"req_cqe_error": 9, "req_cqe_flush_error": 9}, None),
        ("ionic", {"resp_rx_cqe_err": 9, "resp_rx_cqe_flush": 9}, None),
        ("efa", {"retrans_pkts": 1}, None),
        ("bnxt_en", {"active_qps": 800}, None),
        ("ice", {"RetransSegs": 9}, "retransmissions"),
        ("mlx5_core", {"brand_new_error": 9}, None),
    ],
)
def test_counters_mean_what_their_driver_says(host, driver, growth, check):
    card = host.adapter("rdma0", EDR, roce=True, driver=driver)
    card.count(**dict.fromkeys(growth, 0))
    local(host).ok()
    card.count(**growth)
    run = local(host)
    assert faults(run) == [(check, "rdma0")] * bool(check)
    assert check or "PFC" not in json.dumps(run.json["findings"])
    assert execute(f"ibqueryerrors --sysfs-root {host.root}").status == bool(check)


def test_each_adapter_has_its_nearest_gpu(host):
    cards = [host.adapter(f"mlx5_{index}", NDR, link=GEN5, bridges=[GEN5] * 3) for index in range(3)]
    gpus = [host.gpu_beside(card).name for card in cards[:2]]
    nearest = [(port["gpu"]["address"], port["gpu"]["relation"]) for port in local(host).ok().json["ports"]]
    assert nearest == [(gpus[0], "PIX"), (gpus[1], "PIX"), (gpus[0], "PHB")]


def collect(host, **counters):
    host.adapters[0].count(**counters)
    run = execute(f"ibcollect --sysfs-root {host.root} --db {host.root}/db --textfile {host.root}/prom").ok()
    assert run.err == ""
    return dict(re.findall(r"^(\w+)\{.*\} (\S+)$", (host.root / "prom").read_text(), re.M))


@pytest.mark.parametrize("name", ["active_qps", "active_mrs", "watermark_cqs"])
def test_a_gauge_is_no_total(host, name):
    host.adapter("bnxt_re0", EDR, roce=True, driver="bnxt_en")
    metrics = [collect(host, **{name: value}) for value in (100, 900, 400)][-1]
    assert metrics[f"rdma_{name}"] == "400" and f"rdma_{name}_total" not in metrics
    assert metrics["rdma_port_resets_total"] == "0"


@pytest.mark.parametrize(
    "driver, name, resets, total",
    [("mlx5_core", "rx_write_requests", "0", 2**32 + 90), ("mlx5_core", "out_of_sequence", "0", 2**32 + 90)]
    + [("bnxt_en", "out_of_sequence", "1", 2**32 + 80)],
)
def test_only_a_narrow_counter_wraps(host, driver, name, resets, total):
    host.adapter("rdma0", EDR, roce=True, driver=driver)
    metrics = [collect(host, **{name: value}) for value in (2**32 - 10, 90)][-1]
    assert (metrics["rdma_port_resets_total"], int(metrics[f"rdma_{name}_total"])) == (resets, total)


@pytest.mark.parametrize(
    "counters", [{"ip4OutOctets": 600, "ip6OutOctets": 400}, {"tx_bytes_cnt": 1000}, {"hw_tx_bytes_cnt": 1000}]
)
def test_traffic_has_one_name_on_every_driver(sysfs, counters):
    sysfs.port("rdma0", link_layer="Ethernet", **{"hw_counters__" + name: value for name, value in counters.items()})
    (port,) = execute(f"ibcollect --json --sysfs-root {sysfs.root}").ok().json["ports"]
    assert port["counters"]["transmit_data_bytes"] == 1000


@pytest.mark.parametrize("files", [{}, {"counters__symbol_error": "N/A (no PMA)"}, {"hw_counters__lifespan": 10}])
def test_no_counters_is_no_all_clear(sysfs, files):
    sysfs.port("rdma0", link_layer="Ethernet", **files)
    run = execute(f"ibcollect --json --sysfs-root {sysfs.root}")
    assert run.status == 1 and "has no counters" in run.err
    run = execute(f"ibdoctor --local --brief --skip roce-gid --window 1ms --sysfs-root {sysfs.root}")
    assert run.status == 3 and run.out.startswith("UNKNOWN")


@pytest.mark.parametrize("damage", [lambda text: text[:60], lambda text: text[:3], lambda text: "\0" * len(text)])
def test_a_damaged_state_file_is_started_anew(host, damage):
    cards = [host.adapter(f"mlx5_{index}", NDR) for index in range(2)]
    local(host).ok()
    state = host.root / "s"
    state.write_text(damage(state.read_text()))
    cards[1].unplug()
    assert local(host, "--ports 2").status == 2
    write(cards[0].port, {"counters/symbol_error": 5})
    assert ("link-errors", "mlx5_0") in faults(local(host))


@pytest.mark.parametrize("narrowed", ["-C mlx5_0", "--exclude mlx5_1", "--only host"])
def test_a_narrow_run_keeps_the_other_baselines(host, narrowed):
    cards = [host.adapter(f"mlx5_{index}", NDR) for index in range(2)]
    local(host).ok()
    write(cards[1].port, {"counters/symbol_error": 5})
    local(host, narrowed).ok()
    assert faults(local(host)) == [("link-errors", "mlx5_1")]


def test_another_tree_leaves_this_hosts_state_alone(guest):
    run = guest.run(
        """mkdir -p tree/class/infiniband/rxe0/ports && cp -r /sys/class/infiniband/rxe0/ports/1 tree/class/*/rxe0/ports
           ibdoctor --local --window 1ms >&2; cp /var/lib/fabric-diags/ibdoctor.json before
           echo 99999 >tree/class/infiniband/rxe0/ports/1/hw_counters/send_err
           ibdoctor --local --window 1ms --sysfs-root tree >&2
           cmp before /var/lib/fabric-diags/ibdoctor.json && ulimit -l 64 &&
           """
        + Guest.AS_USER
        + "ibdoctor --local --window 1ms --sysfs-root tree --json"
    )
    assert "locked-memory" in [each["check"] for each in run.json["not_checked"]]


def test_the_shells_limit_says_nothing_about_a_fabric(tree):
    assert "locked-memory" not in tree.ours("ibdoctor --json --window 1ms").json["checked"]


def test_every_check_is_explained_in_the_tool_and_the_manual():
    checks = execute("ibdoctor --explain all --json").ok().json["checks"]
    assert len(checks) == len(execute("ibdoctor --list-checks --json").json["checks"])
    assert all(each[part] for each in checks for part in ("finds", "trigger", "causes", "remedy")), json.dumps(checks)
    page = (BUILD / "share/man/man8/ibdoctor.8").read_text().replace("\\-", "-")
    assert all(f".B {each['check']}\nFinds: {each['finds']}\n" in page and each["remedy"] in page for each in checks)
    assert "did you mean" in execute("ibdoctor --explain link-flaps").err


@pytest.mark.parametrize("trouble, words", [("stuck", "does not finish"), ("endless", "does not end")])
def test_ibres_ends_when_the_kernel_does_not(guest, trouble, words):
    run = guest.run(f"NETLINK_TROUBLE={trouble} {SICK} ibres qp --deadline 5s --json")
    assert run.status == 1 and words in run.err


def test_one_unreadable_qp_costs_no_other(guest):
    whole = guest.run("ibres qp --json").ok().json["resources"]
    run = guest.run(f"NETLINK_TROUBLE=bad-qp {SICK} ibres qp --json")
    assert run.json["resources"] == whole != [] and "cannot describe one" in run.err


@pytest.mark.parametrize("trouble", ["bad-qp", "cq-size"])
def test_identify_copes_with_odd_drivers(guest, trouble):
    def found(prefix=""):
        with running(guest, prefix + "verbs_user identify") as (_, lines):
            return [re.sub(r"\d+", "N", line) for line in lines[:2]]  # the QP and the CQ

    assert found(f"NETLINK_TROUBLE={trouble} {SICK} ") == found()
