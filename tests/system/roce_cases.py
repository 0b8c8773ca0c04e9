"""The scoreboard's RoCE hosts, with the settings and counters of their Ethernet devices."""
import json

from case import Case, healthy, plants
from host_cases import Site
from lab import execute
from shapes import set_acs, write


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

    def case(self):
        return Case(self.options, place=self.victim.name, environment=self.job)


@healthy(times=3)
def healthy_roce(chance, directory):
    site = RoceSite(chance, directory, lossless=chance.random() < 0.5)
    site.count(rx_prioN_pause=900, rx_prioN_pause_duration=20, rx_prio0_discards=70, rx_corrected_bits_phy=10**6)
    return site.case()


def roce_fault(check, plant):
    @plants(check, name="roce " + check)
    def make(chance, directory):
        site = RoceSite(chance, directory)
        plant(site, chance)
        return site.case()


def move_gid(site, chance):
    write(site.victim.port, {"gids/1": "::", "gids/3": "::ffff:10.9.9.9", "gid_attrs/types/3": "RoCE v2"})
    if chance.random() < 0.5:  # NCCL does not find an IPv6 address by itself
        write(site.victim.port, {"gids/3": "2001:db8::9"})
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
for each in ROCE_FAULTS.items():
    roce_fault(*each)
