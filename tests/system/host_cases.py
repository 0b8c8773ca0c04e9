"""The scoreboard's hosts: seeded, healthy or with one planted fault."""
import gzip
import json
import os
import shutil
import socket

from case import Case, healthy, plants
from lab import execute
from shapes import EDR, GBE25, GEN4, GEN5, HDR, NDR, Host, set_link, write


class Site:
    """A host with rails, and a random choice of all else that real hosts have."""

    def __init__(self, chance, directory, roce=None, least_rails=1, bond=False, switched=False):
        self.host = host = Host(directory / "sys")
        self.roce = chance.random() < 0.5 if roce is None else roce
        self.rate = chance.choice([NDR, HDR])
        count = chance.choice([count for count in (1, 2, 4, 8) if count >= least_rails])
        names = [f"mlx5_{index}" for index in range(24)]
        chance.shuffle(names)
        slot = GEN5 if self.rate == NDR else chance.choice([GEN4, GEN5])
        self.link = (slot[0], 16, 32, 16)  # a Gen5 card, perhaps in a Gen4 slot
        bridges = [slot] * (3 if switched else chance.choice([1, 3]))
        self.rails = [
            host.adapter(names.pop(), self.rate, self.roce, link=self.link, bridges=bridges) for _ in range(count)
        ]
        if self.rate == NDR and chance.random() < 0.5:
            host.nvlink_bridge([names.pop() for _ in range(chance.choice([2, 4]))])
        if bond or chance.random() < 0.3:
            host.bond("mlx5_bond_0", GBE25)
        if chance.random() < 0.5:
            front = host.adapter(names.pop(), GBE25, roce=True)
            host.adapter(names.pop(), GBE25, roce=True, up=False, beside=front)
        if count > 1 and chance.random() < 0.4:
            host.adapter(names.pop(), EDR, self.roce)
        if chance.random() < 0.3:
            host.adapter(names.pop(), EDR, up=False).unplug("3: Disabled")
        for _ in range(chance.choice([0, 0, 3])):
            host.adapter(names.pop(), self.rate, self.roce, chance.random() < 0.5, "MT4126", parent=self.rails[0])
        self.demands = f" --ports {count} --rate {self.rate.split()[0]}"
        self.plain = f"--local --window 1ms --sysfs-root {host.root} --state {directory}/state"
        self.options = self.plain + self.demands * chance.choice([0, 1])
        self.victim = chance.choice(self.rails)

    def grow(self, **amounts):
        self.victim.count(**dict.fromkeys(amounts, 5))
        execute("ibdoctor " + self.options)
        self.victim.count(**{name: 5 + amount for name, amount in amounts.items()})


@healthy(times=3)
def healthy_host(chance, directory):
    return Case(Site(chance, directory).options)


@healthy()
def job_ended(chance, directory):
    site, flushed = Site(chance, directory), chance.randrange(1, 10**5)
    site.grow(req_cqe_error=flushed, req_cqe_flush_error=flushed, rx_write_requests=10**6, unheard_of_err=7)
    return Case(site.options)


@plants("port-down")
def rail_down(chance, directory):
    site = Site(chance, directory)
    site.victim.unplug()
    return Case(site.options, place=site.victim.name)


@plants("port-slow")
def rail_slow(chance, directory):
    site = Site(chance, directory, least_rails=4)
    write(site.victim.port, {"rate": "50 Gb/sec (1X HDR)"})
    return Case(site.options, place=site.victim.name)


@plants("port-down")
def rail_gone(chance, directory):
    site = Site(chance, directory, least_rails=2)
    shutil.rmtree(site.rails[-1].device)
    return Case(site.plain + site.demands, place="")


@plants("pcie-link")
def pcie_narrow(chance, directory):
    site = Site(chance, directory)
    speed = site.link[0]
    lower = chance.choice([site.victim.pci, site.victim.pci.parent.parent])
    lower = lower if lower.name.startswith("0000") else site.victim.pci
    figures = chance.choice([(speed, 8), (speed // 2, 16)])
    for end in (lower, lower.parent):
        set_link(end, figures)
    return Case(site.options, place=site.victim.name)


@plants("bond-degraded")
def bond_member_down(chance, directory):
    site = Site(chance, directory, bond=True)
    site.host.set_member(chance.choice(["eth80", "eth81"]), "down")
    return Case(site.options, place="mlx5_bond_0")


@plants("driver-errors")
def driver_errors(chance, directory):
    site = Site(chance, directory)
    site.grow(
        **{chance.choice(["rx_icrc_encapsulated", "req_transport_retries_exceeded"]): chance.randrange(1, 10**5)}
    )
    return Case(site.options, place=site.victim.name)


@plants("retransmissions")
def packets_lost(chance, directory):
    site = Site(chance, directory)
    counter = chance.choice(["packet_seq_err", "out_of_sequence", "local_ack_timeout_err"])
    site.grow(**{counter: chance.randrange(1, 10**5)})
    return Case(site.options, place=site.victim.name)


@plants("congestion-notifications")
def many_notifications(chance, directory):
    site = Site(chance, directory, roce=True)
    counter = chance.choice(["np_cnp_sent", "rp_cnp_handled", "np_ecn_marked_roce_packets"])
    site.grow(**{counter: chance.randrange(10**8, 10**9)})  # above the limit even if the next run is minutes later
    return Case(site.options, place=site.victim.name)


@plants("device-unreadable")
def device_stuck(chance, directory):
    site = Site(chance, directory, least_rails=2)

    # A pipe without a writer blocks its reader, as sysfs does when the firmware hangs.
    (site.victim.port / "state").unlink()
    os.mkfifo(site.victim.port / "state")
    return Case(site.plain + " --deadline 2s", place=socket.gethostname())


@plants("roce-gid")
def no_routable_gid(chance, directory):
    site = Site(chance, directory, roce=True)
    write(site.victim.port, chance.choice([{"gids/1": "::"}, {"gid_attrs/types/1": "IB/RoCE v1"}]))
    return Case(site.options, place=site.victim.name)


@plants("roce-mtu")
def small_frames(chance, directory):
    site = Site(chance, directory, roce=True)
    write(site.host.net / site.victim.netdev, {"mtu": chance.choice([1000, 1500, 2000])})
    return Case(site.options, place=site.victim.name)


@plants("umad-access")
def no_umad_device(chance, directory):
    site = Site(chance, directory, roce=False)
    number = site.host.adapters.index(site.victim) + 1
    shutil.rmtree(site.host.root / f"class/infiniband_mad/umad{number}")
    return Case(site.options, place=site.victim.name)


@plants("verbs-access")
def no_verbs_device(chance, directory):
    """Only a real kernel has those files, so the fault goes into a bundle. test_pods.py has the real thing."""
    site = Site(chance, directory)
    execute(f"ibdoctor {site.options} --bundle {directory}/healthy.gz")
    records = [json.loads(line) for line in gzip.decompress((directory / "healthy.gz").read_bytes()).splitlines()]
    (host,) = [each["snapshot"]["host"] for each in records if "snapshot" in each]

    host["device_files_tried"] = True
    (port,) = [each for each in host["ports"] if each["local_port"]["device"] == site.victim.name]
    port["no_verbs"] = {"cause": "not_found", "message": "no such file", "hint": "Pass it in"}
    (directory / "pod.gz").write_bytes(gzip.compress("".join(json.dumps(each) + "\n" for each in records).encode()))
    return Case(f"--load-cache {directory}/pod.gz", place=site.victim.name)


def kernel_says(site, *messages):
    records = (f"3,1,3600000000,-;mlx5_core {site.victim.pci.name}: {text}" for text in messages)
    write(site.host.root, {"kmsg": "\n".join(records)})
    return site.options + " --kernel-event-hours 1000000"


@plants("kernel-events")
def kernel_reports_a_fault(chance, directory):
    site = Site(chance, directory)
    message = chance.choice(
        [
            "Port module event: module 0, Cable unplugged",
            "Port module event[error]: module 0, Cable error, High Temperature",
            "mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W).",
            "poll_health:801:(pid 0): device's health compromised - reached miss count",
        ]
    )
    return Case(kernel_says(site, message, message), place=site.victim.name)


@healthy()
def kernel_chatters(chance, directory):
    harmless = [
        "Port module event: module 0, Cable plugged",
        "mlx5_pcie_event:294:(pid 9): PCIe slot advertised sufficient power (75W).",
        "mlx5_cmd_out_err:816:(pid 9): ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)",
    ]
    return Case(kernel_says(Site(chance, directory), *harmless))
