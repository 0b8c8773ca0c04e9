"""The scoreboard's hosts: seeded, healthy or with one planted fault."""
import json
import shutil
from dataclasses import dataclass

from lab import execute
from shapes import EDR, GBE25, GEN4, GEN5, HDR, NDR, Host, set_acs, set_link, write


@dataclass
class Case:
    options: str
    check: str = None  # that must find the fault; none for a healthy one
    place: str = None  # a name at its first place
    also: tuple = ()  # checks that may report the same place
    environment: dict = None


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


def healthy_host(chance, directory):
    return Case(Site(chance, directory).options)


def job_ended(chance, directory):
    site, flushed = Site(chance, directory), chance.randrange(1, 10**5)
    site.grow(req_cqe_error=flushed, req_cqe_flush_error=flushed, rx_write_requests=10**6, unheard_of_err=7)
    return Case(site.options)


def rail_down(chance, directory):
    site = Site(chance, directory)
    site.victim.unplug()
    return Case(site.options, "port-down", site.victim.name)


def rail_slow(chance, directory):
    site = Site(chance, directory, least_rails=4)
    write(site.victim.port, {"rate": "50 Gb/sec (1X HDR)"})
    return Case(site.options, "port-slow", site.victim.name)


def rail_gone(chance, directory):
    site = Site(chance, directory, least_rails=2)
    shutil.rmtree(site.rails[-1].device)
    return Case(site.plain + site.demands, "port-down", "")


def pcie_narrow(chance, directory):
    site = Site(chance, directory)
    speed = site.link[0]
    lower = chance.choice([site.victim.pci, site.victim.pci.parent.parent])
    lower = lower if lower.name.startswith("0000") else site.victim.pci
    figures = chance.choice([(speed, 8), (speed // 2, 16)])
    for end in (lower, lower.parent):
        set_link(end, figures)
    return Case(site.options, "pcie-link", site.victim.name)


def bond_member_down(chance, directory):
    site = Site(chance, directory, bond=True)
    site.host.set_member(chance.choice(["eth80", "eth81"]), "down")
    return Case(site.options, "bond-degraded", "mlx5_bond_0")


def driver_errors(chance, directory):
    site = Site(chance, directory)
    site.grow(
        **{chance.choice(["rx_icrc_encapsulated", "req_transport_retries_exceeded"]): chance.randrange(1, 10**5)}
    )
    return Case(site.options, "driver-errors", site.victim.name)


class RoceSite(Site):
    """Lossless or lossy by design, with a GPU beside each rail if they are behind PCIe switches."""

    def __init__(self, chance, directory, lossless=True):
        super().__init__(chance, directory, roce=True, least_rails=4, switched=True)
        self.priority = chance.choice([3, 5])
        self.job = {"NCCL_IB_TC": str(32 * self.priority + chance.choice([0, 2, 10])), "NCCL_IB_GID_INDEX": "1"}
        dscp = [{"dscp": dscp, "priority": dscp // 8} for dscp in range(64)]
        self.settings = {"pfc_mask": lossless << self.priority, "trusts_dscp": True, "dscp": dscp}
        for number, rail in enumerate(self.rails):
            self.tell(rail, "settings.json", self.settings)
            self.tell(rail, "ip.json", self.ip(rail, f"10.{number}.0.1"))
            self.tell(rail, "neighbour.json", {"name": "leaf", "port": "e1", "max_frame_bytes": 9216})
            self.host.gpu_beside(rail)

    @staticmethod
    def ip(rail, address):
        return {
            "address": address,
            "prefix_bits": 120,
            "reply_leaves_by": rail.netdev,
            "arp_ignore": 0,
            "arp_filter": 0,
        }

    def tell(self, rail, name, content):
        write(self.host.root / "ethernet" / rail.netdev, {name: json.dumps(content)})

    def count(self, **amounts):
        for step in (0, 1):
            lines = "\n".join(f"{name.replace('N', str(self.priority))}: {it * step}" for name, it in amounts.items())
            write(self.host.root / "ethernet" / self.victim.netdev, {"statistics": lines})
            if step == 0:
                execute("ibdoctor " + self.options)

    def case(self, check=None):
        return Case(self.options, check, self.victim.name, environment=self.job)


def healthy_roce(chance, directory):
    site = RoceSite(chance, directory, lossless=chance.random() < 0.5)
    site.count(rx_prioN_pause=900, rx_prioN_pause_duration=20, rx_prio0_discards=70, rx_corrected_bits_phy=10**6)
    return site.case()


def roce_fault(check, plant):
    def make(chance, directory):
        site = RoceSite(chance, directory)
        plant(site, chance)
        return site.case(check)

    make.__name__ = check
    return make


def move_gid(site, chance):
    write(site.victim.port, {"gids/1": "::", "gids/3": "::ffff:10.9.9.9", "gid_attrs/types/3": "RoCE v2"})
    if chance.random() < 0.5:
        del site.job["NCCL_IB_GID_INDEX"]


def settings(**changes):
    return lambda site, _: site.tell(site.victim, "settings.json", {**site.settings, **changes})


def counting(*names):
    return lambda site, chance: site.count(**{chance.choice(names): 10**7})


ROCE_FAULTS = {
    "job-gid": move_gid,
    "lossless-class": lambda site, _: write(site.victim.device, {"tc/1/traffic_class": "Global tclass=32"}),
    "rails-differ": lambda site, chance: chance.choice(
        [
            lambda: settings(pfc_mask=0)(site, chance),
            lambda: write(site.victim.device, {"fw_ver": "28.39.1002"}),
            lambda: write(site.host.net / site.victim.netdev, {"mtu": 4200}),
        ]
    )(),
    "switch-mtu": lambda site, _: site.tell(site.victim, "neighbour.json", {"name": "leaf", "max_frame_bytes": 1518}),
    "rail-routes": lambda site, _: site.tell(
        site.victim, "ip.json", {**site.ip(site.victim, "10.77.0.1"), "reply_leaves_by": "eth99"}
    ),
    "firmware-health": settings(health=[{"name": "fw_fatal", "in_error": True, "errors": 1}]),
    "time-paused": counting("rx_prioN_pause_duration", "pfc_priN_tx_duration_us", "tx_pripause_N_1us_count"),
    "pause-storm": counting("tx_pause_storm_error_events", "continuous_pause_events"),
    "lossless-discards": counting("rx_prioN_discards"),
    "driver-errors": counting("rx_crc_errors_phy", "rx_fec_uncorrectable_blocks", "frames_rx_bad_fcs"),
    "link-flap": counting("carrier_down_count"),
    "pcie-errors": lambda site, _: write(site.victim.pci, {"aer_dev_fatal": "DLP 2\nTOTAL_ERR_FATAL 2"}),
    "gpu-acs": lambda site, _: set_acs(site.victim.pci.parent, redirects=True),
}


HEALTHY_HOSTS = [healthy_host] * 3 + [job_ended] + [healthy_roce] * 3
FAULTY_HOSTS = [rail_down, rail_slow, rail_gone, pcie_narrow, bond_member_down, driver_errors]
FAULTY_HOSTS += [roce_fault(*each) for each in ROCE_FAULTS.items()]
