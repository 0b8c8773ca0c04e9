"""How ibdoctor judges seeded hosts and fabrics of many shapes, healthy or with one planted fault."""
import random
import tempfile
from collections import Counter
from pathlib import Path

from fabric_cases import FAULTY_FABRICS, HEALTHY_FABRICS
from host_cases import FAULTY_HOSTS, HEALTHY_HOSTS, Case
from lab import Fabric, execute, fattree

HEALTHY = HEALTHY_HOSTS + HEALTHY_FABRICS
KINDS = HEALTHY + FAULTY_HOSTS + FAULTY_FABRICS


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


def cable_cases(fabric, seeds):
    """On `fattree 2 8`, with firmware of a random kind, which answers until the next case is asked for."""
    for seed in seeds:
        chance = random.Random(seed)
        (check, port, node), host = CABLE_FAULTS[seed % len(CABLE_FAULTS)], chance.randrange(32)
        lid = fabric.lid(hex(0x0002C90300100001 + 16 * host))
        quirks = {"microwatts": chance.choice(["", "ignored", "refused"]), "busy": chance.random() < 0.3}
        with fabric.firmware("registers", ports={(lid, 1): port}, nodes={lid: node}, **quirks):
            yield seed, Case("--window 1ms --cables --only optics", check, f"node{host:05}")


def play_cables(fabric, seeds):
    wrong = []
    for seed, case in cable_cases(fabric, seeds):
        findings = fabric.ours("ibdoctor --json " + case.options).json["findings"]
        first_ends = [{**each, "place": each["place"][:1]} for each in findings]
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
