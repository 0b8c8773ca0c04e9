"""Seeded hosts and fabrics of many shapes, healthy or with one planted fault, and how ibdoctor judges them."""
import json
import random
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lab import Fabric, execute, fattree
from shapes import (
    EDR,
    GBE25,
    GEN4,
    GEN5,
    HDR,
    NDR,
    Host,
    director_tree,
    managed,
    rail_tree,
    set_acs,
    set_link,
    write,
    xdr_tree,
)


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


def any_tree(chance, **fixed):
    shape = {
        "racks": chance.randint(4, 6),
        "rails": chance.choice([1, 2, 4]),
        "hosts": chance.randint(4, 9),
        "spines": chance.choice([2, 3, 4]),
        "storage": chance.choice([0, 0, 1]),
        "on_spines": chance.randrange(3),
        "label": chance.choice([str, managed]),
    }
    return rail_tree(**{**shape, **fixed})


def saved(directory, fabric, name="now"):
    (directory / name).write_text(fabric.text())
    return f"{directory}/{name}"


def healthy_fabric(chance, directory):
    fabric = chance.choice(
        [
            any_tree(chance),
            any_tree(chance, racks=chance.randint(1, 3)),
            director_tree(chance.randint(1, 3), chance.choice([4, 6, 8]), chance.randrange(3), chance.randint(2, 6)),
            xdr_tree(chance.randint(2, 4), chance.randint(2, 5), chance.randint(1, 2)),
        ]
    )
    return Case("--load-cache " + saved(directory, fabric))


def uplink_missing(chance, directory):
    fabric = any_tree(chance)
    leaf = chance.choice(fabric.leaves)
    fabric.unplug(leaf, chance.randint(1, len(fabric.spines)))
    return Case("--load-cache " + saved(directory, fabric), "uplink-pattern", leaf.name)


def any_adapter(chance, fabric):
    return chance.choice([node for node in fabric.nodes if node.name.startswith("gpu")])


def link_slow(chance, directory):
    fabric = any_tree(chance)
    adapter = any_adapter(chance, fabric)
    fabric.join(adapter, 1, *adapter.cables[1][:2], chance.choice(["1xHDR", "4xEDR", "4xSDR"]))
    return Case("--load-cache " + saved(directory, fabric), "link-slow", adapter.name)


def adapter_missing(chance, directory):
    fabric = any_tree(chance, rails=chance.choice([2, 4]))
    adapter = any_adapter(chance, fabric)
    fabric.remove(adapter)
    return Case("--load-cache " + saved(directory, fabric), "host-adapters", adapter.name.split()[0])


def plane_lost(chance, directory):
    fabric = xdr_tree(chance.randint(2, 4), chance.randint(2, 5))
    adapter = any_adapter(chance, fabric)
    fabric.unplug(adapter, chance.randint(1, 4))
    return Case("--load-cache " + saved(directory, fabric), "plane-lost", adapter.name)


def cables_swapped(chance, directory):
    fabric = any_tree(chance)
    expected = saved(directory, fabric, "then")
    leaf = chance.choice(fabric.leaves)
    one, other = chance.sample(sorted(leaf.cables), 2)
    first, second = leaf.cables[one], leaf.cables[other]
    fabric.join(leaf, one, *second)
    fabric.join(leaf, other, *first)
    return Case(f"--load-cache {saved(directory, fabric)} --expect {expected}", "cable-swapped", leaf.name)


HEALTHY = [healthy_host, healthy_host, healthy_host, job_ended, healthy_fabric, healthy_fabric, healthy_fabric]
FAULTY = [
    rail_down,
    rail_slow,
    rail_gone,
    pcie_narrow,
    bond_member_down,
    driver_errors,
    uplink_missing,
    link_slow,
    adapter_missing,
    plane_lost,
    cables_swapped,
]
HEALTHY += [healthy_roce] * 3
FAULTY += [roce_fault(*each) for each in ROCE_FAULTS.items()]
KINDS = HEALTHY + FAULTY


def mistakes(case, findings):
    """Each is a false alarm, a missed fault or a wrong place, with the finding's words."""
    found = [each for each in findings if each["severity"] != "note"]
    right = [each for each in found if each["check"] == case.check]
    result = [("false alarms", each["evidence"]) for each in found if each["check"] not in (case.check, *case.also)]
    if case.check and not right:
        result.append(("missed faults", case.check))
    for each in right:
        names = [f" {end.get('name', '')} " for end in each["place"]]
        if (
            each.get("other_places")
            and case.check != "cable-swapped"
            or not any(not case.place or f" {case.place} " in name for name in names)
        ):
            result.append(("wrong places", each["evidence"]))
    return result


def cases(seeds):
    for seed in seeds:
        kind = KINDS[seed % len(KINDS)]
        with tempfile.TemporaryDirectory() as directory:
            yield f"{kind.__name__}, seed {seed}", kind(random.Random(seed), Path(directory)), Path(directory)


def play(seeds):
    wrong = []
    for title, case, _ in cases(seeds):
        run = execute("ibdoctor --json " + case.options, env=case.environment)
        assert run.json["complete"], f"{title}: {run.err}"
        wrong += [(kind, f"{title}: {words}") for kind, words in mistakes(case, run.json["findings"])]
    return wrong


CABLE_FAULTS = [  # the check, and what differs at a host's end of its cable or at the host
    (None, {"raw": (9, 6), "rx": [500, 900, 700, 1000]}, {}),
    (None, {"copper": True}, {}),
    ("cable-light", {"rx": [900, 200, 900, 900]}, {}),
    ("cable-light", {"tx": [90] * 4}, {}),
    ("cable-ber", {"raw": (4, 5)}, {}),
    ("overheating", {"celsius": 81}, {}),
    ("firmware-mismatch", {}, {"release": 900}),
]


def play_cables(fabric, seeds):
    """On `fattree 2 8`, with firmware of a random kind."""
    wrong = []
    for seed in seeds:
        chance = random.Random(seed)
        (check, port, node), host = CABLE_FAULTS[seed % len(CABLE_FAULTS)], chance.randrange(32)
        lid = fabric.lid(hex(0x0002C90300100001 + 16 * host))
        quirks = {"microwatts": chance.choice(["", "ignored", "refused"]), "busy": chance.random() < 0.3}
        with fabric.firmware("registers", ports={(lid, 1): port}, nodes={lid: node}, **quirks):
            findings = fabric.ours("ibdoctor --json --window 1ms --cables --only optics").json["findings"]
        first_ends = [{**each, "place": each["place"][:1]} for each in findings]
        case = Case("", check, f"node{host:05}")
        wrong += [(kind, f"cables, seed {seed}: {words}") for kind, words in mistakes(case, first_ends)]
    return wrong


def report(rounds):
    count = rounds * len(KINDS)
    wrong = play(range(count))
    with Fabric(fattree(2, 8)) as fabric:
        wrong += play_cables(fabric, range(rounds * len(CABLE_FAULTS)))
    count += rounds * len(CABLE_FAULTS)
    tally = Counter(kind for kind, _ in wrong)
    figures = ", ".join(f"{tally[kind]} {kind}" for kind in ("false alarms", "missed faults", "wrong places"))
    print(f"\nScoreboard of {count} cases, {rounds * (len(HEALTHY) + 2)} of them healthy: {figures}")
    for kind, words in wrong:
        print(f"  {kind}: {words}")
    return not wrong
