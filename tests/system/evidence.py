"""Takes one piece of evidence at a time out of a scoreboard case's bundle, and sees what ibdoctor then says.

A piece is removed as it would be missing had it not been readable. What is absent because it does not exist, such as
a bond or a cable, is no evidence that could be lost.
"""
import copy
import gzip
import json
import random
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Callable

from lab import execute

UNREAD = {"cause": "timeout", "message": "no answer"}


@dataclass
class Piece:
    kind: str
    owner: set  # the GUIDs and device names of the port or the node that it is about
    record: dict
    remove: Callable


def fields(owner, title, record, *groups):
    """A piece for each group of fields that `record` has. A group's names have blanks between them."""
    for group in groups:
        names = group.split()
        if record and record.get(names[0]) not in (None, "", [], {}):
            yield Piece(f"{title} {names[0]}", owner, record, lambda it, names=names: [it.pop(n, None) for n in names])


def host_pieces(port):
    owner, roce = {port["local_port"]["device"]}, port.get("roce", {})
    yield from fields(owner, "port", port, "pci pci_above", "gids", "netdev_mtu_bytes", "roce", "firmware")
    yield from fields(owner, "port", port["local_port"], "state physical_state", "rate_gbps rate")
    for link in [port.get("pci"), *port["pci_above"]]:
        yield from fields(owner, "PCIe", link, "speed_gts", "lanes", "top_speed_gts", "top_lanes")
    yield from fields(owner, "PCIe", port.get("pci"), "counts_errors corrected_errors nonfatal_errors fatal_errors")
    yield from fields(owner, "GPU", port.get("gpu"), "acs_known redirecting")
    for entry in port.get("gids", []):
        yield from fields(owner, "GID", entry, "roce_version")

    yield from fields(owner, "RoCE", roce, "neighbour", "ecn_mask", "ip", "settings", "classes")
    yield from fields(owner, "RoCE", roce.get("settings"), "pfc_mask", "trusts_dscp dscp", "health")
    yield from fields(owner, "RoCE", roce.get("neighbour"), "max_frame_bytes")
    yield from fields(owner, "IP", roce.get("ip"), "address", "reply_leaves_by", "arp_ignore", "arp_filter")


def counter_pieces(activity):
    port = activity["port"]
    owner = {port["id"].get("guid"), port["id"].get("device")}
    if activity["from_history"] or port["outcome"] != "read":
        return

    def read_once(it):
        it.update(seconds=0, growth={}, driver_growth=[])

    def not_read(it):
        read_once(it)
        it["port"].update(outcome="skipped", counters={}, driver_counters=[])

    def without_driver(it):
        it["driver_growth"] = it["port"]["driver_counters"] = []

    def without(name):
        return lambda it: (it["growth"].pop(name, None), it["port"]["counters"].pop(name))

    yield Piece("first reading", owner, activity, read_once)
    yield Piece("reading", owner, activity, not_read)
    if port["driver_counters"]:
        yield Piece("driver's counters", owner, activity, without_driver)
    for name, reading in port["counters"].items():
        yield Piece("counter that has counted" if reading["raw"] else "counter", owner, activity, without(name))


def silence(fabric, manager):
    """Where no master tells its state, ibdoctor asks the subnet administrator, which answers beside a master."""
    is_master = fabric["managers"][manager].pop("sm_info").endswith("3")
    fabric["sa_answers"] = fabric["sa_answers"] or is_master


def fabric_pieces(fabric):
    yield from fields(set(), "fabric", fabric, "managers")
    yield from fields(set(), "lanes", fabric["lanes"], "levels", "tables")
    for index, manager in enumerate(fabric.get("managers", [])):
        if "sm_info" in manager:
            yield Piece("manager's state", {manager["node_guid"]}, fabric, lambda it, index=index: silence(it, index))
    for table in fabric.get("forwarding_tables", []):
        yield Piece("forwarding table", {table["node_guid"]}, table, lambda it: it.update(ports="", error=UNREAD))

    for table in fabric.get("partitions", []):
        yield Piece("P_Key table", {table["node_guid"]}, fabric, lambda it, one=table: it["partitions"].remove(one))

    for node in fabric["topology"]["nodes"]:
        yield from fields({node["guid"]}, "node", node, "description")
        for port in node["ports"]:
            owner = {node["guid"], port.get("guid")}
            yield from fields(owner, "link", port, "port_info", "width_lanes speed port_info", "lid lmc port_info")


def cable_pieces(cables):
    for end in cables["ends"]:
        owner, module = {end.get("node_guid"), end.get("device")}, end.get("module")
        yield from fields(owner, "cable", end, "module", "ber", "fec_code", "last_down_code")
        yield from fields(owner, "BER", end["ber"], "raw", "effective", "symbol")
        yield from fields(owner, "module", module, "lanes", "celsius", "limits_celsius")
        yield from fields(owner, "module", module, "limits_receive_mw", "limits_transmit_mw")
        for lane in (module or {}).get("lanes", []):
            yield from fields(owner, "lane", lane, "receive_mw", "transmit_mw")

    for asic in cables["asics"]:
        yield from fields({asic["node_guid"]}, "ASIC", asic, "firmware", "psid", "celsius", "limit_celsius")
        yield from fields({asic["node_guid"]}, "ASIC", asic, "power_supplies", "fans")


def pieces_in(lines):
    snapshot = next(line["snapshot"] for line in lines if "snapshot" in line)
    for port in snapshot.get("host", {}).get("ports", []):
        yield from host_pieces(port)
    for fabric in snapshot["fabrics"]:
        yield from fabric_pieces(fabric)
    if "cables" in snapshot:
        yield from cable_pieces(snapshot["cables"])

    for line in lines:
        if "activity" in line:
            yield from counter_pieces(line["activity"])


def marks_of(places):
    """What the ends are known by, with or without their names."""
    ends = [end for place in places for end in place]
    return {end.get(key) for end in ends for key in ("guid", "node_guid", "device", "name")} - {None}


def places_of(findings):
    return [place for each in findings for place in (each["place"], *each.get("other_places", []))]


def choose(pieces, marks, chance, most):
    """Of each kind of piece in turn, so that the rare kinds are tried too. Three in four are at the fault."""
    groups = {}
    for piece in pieces:
        groups.setdefault((piece.kind, bool(piece.owner & marks)), []).append(piece)

    ranked = {True: [], False: []}
    for (_, is_at_fault), group in groups.items():
        chance.shuffle(group)
        ranked[is_at_fault] += [(turn, chance.random(), piece) for turn, piece in enumerate(group)]
    at_fault, elsewhere = ([piece for *_, piece in sorted(ranked[it], key=lambda row: row[:2])] for it in (True, False))

    chosen = at_fault[: most * 3 // 4]
    return chosen + elsewhere[: most - len(chosen)]


def is_listed(coverage, marks):
    """Routes and subnets are no places, and a check that could not run lists none."""
    for reason in coverage["reasons"]:
        if coverage["subjects"] in ("routes", "subnets") or not reason["count"] or marks_of(reason["places"]) & marks:
            return True
    return False


def alarms_in(findings):
    return [each for each in findings if each["severity"] != "note"]


def mistakes_without(case, before, after):
    planted = [each for each in before["findings"] if each["check"] == case.check]
    marks = marks_of(places_of(planted))
    if planted and case.check not in [each["check"] for each in after["findings"]]:
        if not is_listed(next(each for each in after["coverage"] if each["check"] == case.check), marks):
            yield "the fault is neither found nor listed as not judged"

    known = alarms_in(before["findings"])
    for finding in alarms_in(after["findings"]):
        # Another check may take the planted fault over: a link that cannot be called degraded is still slow.
        is_the_fault = marks and marks_of([finding["place"]]) == marks
        same_check = [each for each in known if each["check"] == finding["check"]]
        is_elsewhere = finding["place"] and not marks_of([finding["place"]]) & marks_of(places_of(same_check))
        if not is_the_fault and (not same_check or is_elsewhere):
            yield f"a new warning: {finding['check']}: {finding['evidence']}"


@contextmanager
def removed(piece):
    """The removal works on copies, since other pieces refer to the record's parts."""
    whole = dict(piece.record)
    piece.record.update(copy.deepcopy(whole))
    piece.remove(piece.record)
    yield
    piece.record.clear()
    piece.record.update(whole)


def try_removals(title, case, most):
    """The number of removals that were tried, and what went wrong."""
    before = case.run(f"--bundle {case.directory}/whole.gz").json
    text = gzip.decompress((case.directory / "whole.gz").read_bytes())
    lines = [line for line in map(json.loads, text.splitlines()) if "first_reading" not in line]

    chance = random.Random(title)
    marks = marks_of(places_of(each for each in before["findings"] if each["check"] == case.check))
    pieces = choose(pieces_in(lines), marks, chance, most)

    wrong = []
    for piece in pieces:
        with removed(piece):
            (case.directory / "less").write_text("\n".join(map(json.dumps, lines)))

        after = execute(f"ibdoctor --json -v --load-cache {case.directory}/less").json
        wrong += [f"{title}, without {piece.kind}: {words}" for words in mistakes_without(case, before, after)]
    return len(pieces), wrong
