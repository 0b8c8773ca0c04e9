"""States of a fabric and of a host, for the tests of what a release has offered and written."""
from conftest import Sysfs
from test_reach import entry

SWITCH, OTHER_SWITCH, HOST = "S-0000000000001000", "S-0000000000002000", "H-0000000000000200"  # in odd.topo
LEAF = "S-0002c90300a00010"  # in a fat tree
GROUP, PREFIX = "ff12401bffff000000000000ffffffff", "fe80000000000000"
COUNTERS = {
    "port_xmit_data": 1001,
    "port_rcv_data": 1002,
    "port_xmit_packets": 103,
    "port_rcv_packets": 104,
    "unicast_xmit_packets": 95,
    "unicast_rcv_packets": 96,
    "multicast_xmit_packets": 8,
    "multicast_rcv_packets": 8,
    "symbol_error": 21,
    "link_error_recovery": 22,
    "link_downed": 23,
    "port_rcv_errors": 24,
    "port_rcv_remote_physical_errors": 25,
    "port_rcv_switch_relay_errors": 26,
    "port_xmit_discards": 27,
    "port_xmit_constraint_errors": 28,
    "port_rcv_constraint_errors": 29,
    "local_link_integrity_errors": 3,
    "excessive_buffer_overrun_errors": 4,
    "VL15_dropped": 32,
    "port_xmit_wait": 3_000_000,
}
DRIVER_COUNTERS = {"packet_seq_err": 41, "np_cnp_sent": 4_000_000, "out_of_buffer": 43}


def add_sa_records(fabric):
    """Gives the odd fabric a multicast group, a service and a subscription."""
    for host, guid in (("H-0000000000000100", 0x101), ("R-0000000000000300", 0x301)):
        fabric.send_set(f"sa 0x38 0x10083 {GROUP}{PREFIX}{guid:016x}{0:016}ffff{0:012}21", SIM_HOST=host)
    fabric.send_set(f"sa 0x31 0x57 {0x1234:016x}{PREFIX}{0x101:016x}ffff0000ffffffff{0:032}6e616d65{0:0120}0102")
    fabric.send_set(f"sa 0x3 0 {0:032}ffff000000000101ffff00400000011200000004")


def neighbour_table(*hosts):
    return "".join(entry(f"10.0.0.{host}", host) for host in hosts)


def local_devices(sysfs, **changes):
    """mlx5_0 on InfiniBand with every standard counter and `changes`, and mlx5_1 on RoCE with a driver's."""
    sysfs.port("mlx5_0", cap_mask="0xa651e848", **{**{f"counters__{k}": v for k, v in COUNTERS.items()}, **changes})
    sysfs.port(
        "mlx5_1",
        link_layer="Ethernet",
        gids__0="fe80:0000:0000:0000:0002:c903:0001:0001",
        gids__1="0000:0000:0000:0000:0000:ffff:0a00:0001",
        gid_attrs__types__1="RoCE v2",
        gid_attrs__ndevs__1="eth0",
        counters__port_xmit_data=500,
        **{f"hw_counters__{name}": value for name, value in DRIVER_COUNTERS.items()},
    )
    files = {
        "node_type": "1: CA",
        "node_guid": "0002:c903:0000:0001",
        "sys_image_guid": "0002:c903:0000:0001",
        "hca_type": "MT4123",
        "fw_ver": "20.39.1002",
        "hw_rev": "0x0",
        "board_id": "MT_0000000223",
        "node_desc": "old mlx5_0",
        "device/uevent": "PCI_SLOT_NAME=0000:3b:00.0",
        "device/net/ib0/dev_port": "0",
    }
    for path, text in {
        **{f"infiniband/mlx5_0/{name}": text for name, text in files.items()},
        "net/ib0/operstate": "up",
        "net/eth0/operstate": "up",
        "net/eth0/mtu": "9000",
        "net/eth0/statistics/rx_dropped": "1",
        "net/eth0/statistics/tx_dropped": "2",
    }.items():
        (sysfs.root / "class" / path).parent.mkdir(parents=True, exist_ok=True)
        (sysfs.root / "class" / path).write_text(text + "\n")


def eventful_history(fabric):
    """Writes history.db in the odd fabric's directory: four samples of it, and two of a host named old."""
    sysfs = Sysfs(fabric.directory / "sys")

    def collect(options, status=0, **settings):
        run = fabric.ours(f"ibcollect --db history.db --host old {options}", **settings)
        assert run.status == status, run.err

    local_devices(sysfs)
    fabric.plant(SWITCH, 3, SymbolErrorCounter=70)
    collect("--fabric")
    collect("--sysfs-root sys")

    fabric.plant(SWITCH, 3, SymbolErrorCounter=77, PortXmitWait=5000)
    fabric.plant(SWITCH, 3, "PortCountersExtended", PortXmitData=10**9)
    fabric.plant(HOST, 2, LinkDownedCounter=10)
    fabric.plant(OTHER_SWITCH, 2, PortXmitDiscards=65535)
    collect("--fabric")
    local_devices(sysfs, counters__port_xmit_data=3001, counters__symbol_error=25, lid="0x9")
    down = {"state": "1: DOWN", "phys_state": "3: Disabled"}
    sysfs.port("mlx5_1", link_layer="Ethernet", gids__0=None, hw_counters__packet_seq_err=50, **down)
    collect("--sysfs-root sys")

    fabric.plant(SWITCH, 3, SymbolErrorCounter=5)
    collect("--fabric -t 200", status=1, WIRE_DEAD_PMA=fabric.lid("0x301"))
    collect("--fabric --clear-saturating")
