"""How ibdoctor judges seeded hosts and fabrics of many shapes, healthy or with one planted fault.

The cases are in the files *_cases.py, and case.py says how to add one.
"""
from collections import Counter
from contextlib import ExitStack

import capture_cases  # noqa: F401 (importing a file of cases registers them)
import fabric_cases  # noqa: F401
import host_cases  # noqa: F401
import live_cases
import rail_cases  # noqa: F401
import roce_cases  # noqa: F401
import route_cases  # noqa: F401
from case import ALL_KINDS, Case
from lab import Fabric

KINDS = [kind for kind in ALL_KINDS if not kind.is_live]  # those that need only files
CABLE_FAULTS = [kind for kind in ALL_KINDS if kind.name in live_cases.CABLE_FAULTS]


def every_case(seeds, kinds=ALL_KINDS):
    """For each seed, a title and a Case of each kind. A case can be run until the next one is asked for."""
    with ExitStack() as stack:
        fabric = None
        for seed in seeds:
            for kind in kinds:
                if kind.is_live and not fabric:
                    fabric = stack.enter_context(Fabric(live_cases.topology()))
                with kind.planted(seed, fabric) as case:
                    yield f"{kind.name}, seed {seed}", case


def is_in_place(case: Case, finding):
    places = [place for place in (finding.get("place"), *finding.get("other_places", [])) if place]
    if case.place is None:
        return not places

    def has(place, name, port=None):
        return any(
            (not name or f" {name} " in f" {end.get('name', '')} ") and port in (None, end.get("port"))
            for end in (place[:1] if case.first_end else place)
        )

    return (
        len(places) == 1 + len(case.others)
        and any(has(place, case.place, case.port) for place in places)
        and all(any(has(place, name) for place in places) for name in case.others)
    )


def mistakes(case, findings):
    """Each is a false alarm, a missed fault or a wrong place, with the finding's words."""
    alarms = [each for each in findings if each["severity"] != "note"]
    right = [each for each in findings if each["check"] == case.check and (each["severity"] == "note") == case.note]

    result = [
        ("false alarms", f"{each['check']}: {each['evidence']}")
        for each in alarms
        if each not in right and each["check"] not in case.also
    ]
    if case.check and not right:
        result.append(("missed faults", case.check))
    return result + [("wrong places", each["evidence"]) for each in right if not is_in_place(case, each)]


def play(titled_cases):
    """Runs the cases, and gives their mistakes."""
    wrong = []
    for title, case in titled_cases:
        run = case.run()
        assert run.json["complete"] == case.complete, f"{title}: {run.err}"
        wrong += [(kind, f"{title}: {words}") for kind, words in mistakes(case, run.json["findings"])]
    return wrong


def cases(numbers):
    """The cases of KINDS, numbered round after round, each with its directory."""
    for number in numbers:
        seed, index = divmod(number, len(KINDS))
        for title, case in every_case([seed], [KINDS[index]]):
            yield title, case, case.directory


def cable_cases(fabric, numbers):
    """The same for CABLE_FAULTS, on a `fattree 2 8` of the caller's."""
    for number in numbers:
        seed, index = divmod(number, len(CABLE_FAULTS))
        with CABLE_FAULTS[index].planted(seed, fabric) as case:
            yield f"{CABLE_FAULTS[index].name}, seed {seed}", case


def play_cables(fabric, numbers):
    return play(cable_cases(fabric, numbers))


def report(rounds):
    wrong = play(every_case(range(rounds)))

    tally = Counter(kind for kind, _ in wrong)
    figures = ", ".join(f"{tally[kind]} {kind}" for kind in ("false alarms", "missed faults", "wrong places"))
    healthy = sum(kind.check is None for kind in ALL_KINDS)
    print(f"\nScoreboard of {rounds * len(ALL_KINDS)} cases, {rounds * healthy} of them healthy: {figures}")
    for kind, words in wrong:
        print(f"  {kind}: {words}")
    return not wrong
