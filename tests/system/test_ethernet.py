"""The Ethernet side of RoCE on a real kernel: a stub device against dcb, ethtool and devlink, and the real lldpd."""
import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from lab import LAB, Guest
from test_doctor import warnings

STATISTICS = "rx_prio3_pause_duration: {}\nrx_crc_errors_phy: 4\nrx0_packets: 5\n[1]: rx_discards: 6\n"


@pytest.fixture(scope="module")
def stub():
    """A guest of its own, whose only RoCE port, rxe9, is on the stub device."""
    module = subprocess.run([LAB / "rdma-guest-module", LAB / "ethstub"], stdout=subprocess.PIPE, text=True, check=True)
    with Guest() as guest:
        (guest.shared / "ethstub.ko").write_bytes(Path(module.stdout.strip()).read_bytes())
        guest.run(
            f"""set -e; insmod out/ethstub.ko; rdma link delete rxe0; rdma link delete rxe1
                ip link set stub0 mtu 9000 up; ip address add 198.51.100.1/24 dev stub0
                rdma link add rxe9 type rxe netdev stub0
                printf '{STATISTICS.format(2500000)}' >/proc/ethstub/statistics
                dcb pfc set dev stub0 prio-pfc 3:on; dcb app add dev stub0 dscp-prio 24:3 25:3 26:3 0:0 40:5"""
        ).ok()
        yield guest


def test_a_user_sees_what_dcb_and_ethtool_show(stub):
    (port,) = stub.run(Guest.AS_USER + "ibstat --roce --json").ok().json["ports"]
    settings = port["roce"]["settings"]
    theirs = stub.run("dcb pfc show dev stub0 prio-pfc; dcb -N app show dev stub0 dscp-prio").ok().out
    assert settings["pfc_mask"] == sum(1 << int(priority) for priority in re.findall(r"(\d):on", theirs)) == 8
    assert {(it["dscp"], it["priority"]) for it in settings["dscp"]} == {
        (int(dscp), int(priority)) for dscp, priority in re.findall(r"(\d+):(\d)", theirs)
    }
    theirs = stub.run("ethtool -I --show-fec stub0; ethtool -S stub0; ethtool -a stub0").ok().out
    assert f"Active FEC encoding: {settings['fec']}\n" in theirs
    assert settings["global_pause"] is False and re.search(r"RX:\s+off", theirs)
    for ours, name in (
        ("eth_rx_paused_usec_prio3", "rx_prio3_pause_duration"),
        ("eth_crc_errors", "rx_crc_errors_phy"),
        ("eth_fec_uncorrected", "uncorrectable_blocks"),
    ):
        assert f"{name}: {port['counters'][ours]}\n" in theirs


def test_one_screen(stub):
    text = stub.run("NCCL_IB_TC=106 ibstat --roce rxe9").ok().out
    for line in (
        "GID 1: 198.51.100.1, RoCE v2",
        "Lossless DSCPs: 24-26",
        "Traffic class: TOS 106 from NCCL_IB_TC -> DSCP 26 -> priority 3 -> lossless",
        "Paused by the network: 2.500 s on priority 3",
        "Paused the network: unknown",
    ):
        assert f"\t{line}\n" in text


def doctor(stub, before="", only="roce"):
    return stub.run(f"{before} ibdoctor --local --json --deadline 5m --state state --only {only}")


def test_the_jobs_gid_and_class(stub):
    assert warnings(doctor(stub, "NCCL_IB_TC=106 NCCL_IB_GID_INDEX=1")) == []
    found = warnings(doctor(stub, "UCX_IB_TRAFFIC_CLASS=160 UCX_IB_GID_INDEX=0"))
    assert [each[0] for each in found] == ["job-gid", "lossless-class"]
    run = doctor(stub, "mount -t configfs none /sys/kernel/config; mkdir /sys/kernel/config/rdma_cm/rxe9;")
    assert "TOS 0 from rdma_cm lands on priority 0" in run.json["findings"][0]["evidence"]
    stub.run("rmdir /sys/kernel/config/rdma_cm/rxe9").ok()


def test_pauses_reach_every_tool(stub):
    stub.run("ibdoctor --local --deadline 5m --state state --window 1ms; ibcollect --db h.db")
    stub.run(f"printf '{STATISTICS.format(92500000)}' >/proc/ethstub/statistics").ok()
    run = doctor(stub, only="roce,counters")
    assert [each[0] for each in warnings(run)] == ["time-paused"] and "the network paused priority 3" in run.out
    metrics = stub.run("ibcollect --db h.db --textfile m.prom; cat m.prom").out
    assert 'rdma_port_paused_seconds_total{device="rxe9",port="1",direction="rx",priority="3"} 92.5\n' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics.encode(), check=True)
    (row,) = stub.run("ibhistory --db h.db pauses --json").ok().json["pauses"]
    assert (row["counter"], row["growth"]) == ("eth_rx_paused_usec_prio3", 90000000)
    assert stub.run("ibtop --count 1 --interval 10ms --json").ok().json["ports"][0]["share_of_time_paused"] == 0


def test_why_a_link_is_down_and_its_flaps(stub):
    run = doctor(
        stub, "ibdoctor --local --deadline 5m --state state >&2; ip link set stub0 carrier off; sleep 1.5;", "port-down"
    )
    assert "rxe9 port 1 is down (no cable)" in run.out and "(No cable" in stub.run("ethtool stub0").out
    run = doctor(stub, "ip link set stub0 carrier on; sleep 1.5;", "counters")
    assert [each[0] for each in warnings(run)] == ["link-flap"]


def test_a_health_reporter(stub):
    run = doctor(stub, "echo >/proc/ethstub/fail;", "firmware-health")
    (theirs,) = json.loads(stub.run("devlink -j health show").ok().out)["health"]["platform/ethstub.0"]
    assert (theirs["state"], theirs["error"]) == ("error", 1)
    assert run.status == 1 and "is in error after 1 error" in run.json["findings"][0]["evidence"]


def test_an_adapter_whose_firmware_is_being_flashed_loses_only_its_health(stub):
    run = stub.run(
        """echo >/proc/ethstub/hold & holder=$!; sleep 1
           ibdoctor --local --json --deadline 5m --state held | { cat; kill $holder; }"""
    )
    assert [each["check"] for each in run.json["findings"] if each["severity"] == "critical"] == []
    assert "firmware-health" not in run.json["checked"] and "lossless-class" in run.json["checked"]


def test_rails_in_one_subnet(stub):
    def complaints(script):
        return [each["evidence"] for each in doctor(stub, script, "rail-routes").json["findings"]]

    arp, route = complaints(
        """ip link add two type dummy; ip link set two mtu 9000 up; ip address add 198.51.100.9/24 dev two
           rdma link add rxe8 type rxe netdev two;"""
    )
    assert "arp_ignore=0" in arp and "a reply from 198.51.100.9 would leave by stub0 instead of two" in route
    mended = """echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore; ip rule add from 198.51.100.9 lookup 9
                ip route add 198.51.100.0/24 dev two table 9;"""
    assert complaints(mended) == []
    stub.run("rdma link delete rxe8; ip link delete two").ok()


def test_rails_in_vrfs_of_their_own(stub):
    stub.run(
        """set -e; modprobe vrf; echo 0 >/proc/sys/net/ipv4/conf/all/arp_ignore; ip link add red type vrf table 7
           ip link set red up; ip link add two type dummy; ip link set two master red mtu 9000 up
           ip address add 198.51.100.9/24 dev two; ip rule del from 198.51.100.9 || true
           rdma link add rxe8 type rxe netdev two"""
    ).ok()
    run = doctor(stub, "", "rail-routes")
    served = stub.run("ibmesh --serve --for 1s -C rxe8")
    stub.run("rdma link delete rxe8; ip link delete two; ip link delete red").ok()

    (coverage,) = [each for each in run.json["coverage"] if each["check"] == "rail-routes"]
    assert run.json["findings"] == [] and coverage["judged"] == 2 and (served.status, served.err) == (0, "")


def test_a_history_on_a_network_file_system_has_no_write_ahead_log(stub):
    first, second = (stub.run("ibcollect --db out/shared.db").ok() for _ in range(2))
    assert "network file system" in first.err and second.err == ""
    assert stub.run("sqlite3 out/shared.db 'PRAGMA journal_mode'").out == "delete\n"
    assert stub.run("ibhistory --db out/shared.db --json").ok().json["samples"] == 2


def module_memory(form):
    """Made up, with lit lanes: the lower half, and each page's upper half."""
    memory = bytearray(128 * 19)

    def put(page, at, content):
        memory[128 * page + at : 128 * page + at + len(content)] = content

    def words(*values):
        return struct.pack(f">{len(values)}H", *values)

    limits = [words(high, low, high, low) for high, low in ((34000, 1000), (6000, 1000), (30000, 1500))]
    if form == "sff8636":
        put(0, 0, b"\x11\x07")
        put(0, 22, words(0x22B1, 0, 33915) + bytes(6) + words(7981, 8276, 8123, 8783, *[2893] * 4, *[11083] * 4))
        put(0, 128, b"\x11")
        put(0, 148, b"MAKER".ljust(20) + b"PART-1".ljust(28) + b"SERIAL-1".ljust(24) + b"\x0c")
        put(3, 176, b"".join(limits))
    else:
        put(0, 0, b"\x18\x40\0\x06" + bytes(10) + words(0x22B1, 33915))
        put(0, 85, b"\x02")
        put(0, 128, b"\x18" + b"MAKER".ljust(19) + b"PART-1".ljust(18) + b"SERIAL-1".ljust(16))
        put(1, 160, b"\x07")
        put(2, 176, b"".join(reversed(limits)))
        put(0x11, 154, words(*[11083] * 4, *[0] * 4, *[2893] * 4, *[0] * 4, 7981, 8276, 8123, 8783))
    return bytes(memory)


def agrees_with_ethtool(stub, memory):
    (stub.shared / "module").write_bytes(memory)
    theirs = stub.run("cat out/module >/proc/ethstub/module; ethtool -m stub0").ok().out
    module = stub.run("ibcable -C rxe9 --json").ok().json["cables"][0]["ends"][0]["module"]

    def shown(label):
        return re.findall(rf"^\s*{label}[^:]*: (-?[\w.-]+)", theirs, re.M)

    assert [module["part"], module["serial"]] == shown("Vendor PN") + shown("Vendor SN")
    assert [f"{module['celsius']:.2f}", f"{module['volts']:.4f}"] == shown(r"Module (?:temperature|voltage) (?= |:)")
    for ours, label, digits in (
        ("receive_mw", "(?:Rcvr|Receiver) signal", 4),
        ("transmit_mw", "Transmit avg", 4),
        ("bias_ma", "Laser tx bias current", 3),
    ):
        assert [f"{lane[ours]:.{digits}f}" for lane in module["lanes"]] == shown(label)[: len(module["lanes"])] != []
    for ours, label in (("limits_receive_mw", "Laser rx power"), ("limits_transmit_mw", "Laser output power")):
        assert [f"{module[ours][it]:.4f}" for it in ("high", "low")] == shown(label + r" \w+ alarm threshold")


@pytest.mark.parametrize("form", ["sff8636", "cmis"])
def test_a_module_reads_as_ethtool_reads_it(stub, form):
    agrees_with_ethtool(stub, module_memory(form))
    assert "not supported" in stub.run(Guest.AS_USER + "ibcable -C rxe9").ok().out


def test_the_switch_by_listening_and_from_lldpd(stub):
    stub.run(
        """set -e; ip netns add switch; ip link add up0 mtu 9000 type veth peer name Ethernet7 netns switch
           ip link set up0 up; ip address add 203.0.113.2/24 dev up0; rdma link add rxe7 type rxe netdev up0
           ip -n switch link set Ethernet7 up; ip -n switch address add 203.0.113.1/24 dev Ethernet7
           printf '%s\\n' 'configure system hostname leaf9' 'configure lldp tx-interval 1' \\
                          'configure lldp portidsubtype ifname' >switch.conf
           ip netns exec switch lldpd -u /run/switch.socket -p /run/switch.pid -O /run/switch.conf"""
    ).ok()
    script = """heard() { ibstat --roce rxe7 --json "$@" | tr -d ' \\n'; echo; }
                heard --lldp-listen 60s; lldpd -I up0; until lldpctl -f json | grep -q leaf9; do sleep 0.5; done
                heard; lldpctl -f json >lldp.json; kill $(cat /run/lldpd.pid /run/switch.pid); sleep 1
                heard --lldp-file lldp.json"""
    lines = stub.run(script).out.splitlines()
    expected = {"name": "leaf9", "port": "Ethernet7", "description": "Ethernet7", "address": "203.0.113.1"}
    assert [json.loads(line)["ports"][0]["roce"].get("neighbour") for line in lines] == [expected] * 3
    assert "CAP_NET_RAW" in stub.run(Guest.AS_USER + "ibstat --roce --lldp-listen 1s").err
    stub.run("rdma link delete rxe7").ok()
