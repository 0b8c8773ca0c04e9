"""Waiting for the subnet manager to follow a change of the cabling, as the stock tools see it."""
import re

from lab import wait_until


def tables_of(fabric):
    """For each switch's GUID, the port of each LID."""
    text = fabric.stock("dump_fts -n").ok().out
    parts = re.findall(r"guid (0x\w+).*?\n(.*?)valid lids", text, re.S)
    return {guid: {int(lid, 0): int(port) for lid, port in re.findall(r"(0x\w+) (\d+)", rows)} for guid, rows in parts}


def is_settled(fabric, count):
    if fabric.stock("saquery LR").out.count("LinkRecord") != count:
        return False

    links = fabric.stock("iblinkinfo --line").out
    if re.search("Init|Armed", links):
        return False

    # The subnet administrator knows of a lost link before the switches have their new routes.
    down = re.findall(r"^(0x\w+) .* (\d+)\[ *\] ==\( *Down", links, re.M)
    tables = tables_of(fabric)
    return not any(int(port) in tables.get(guid, {}).values() for guid, port in down)


def await_links(fabric, count):
    """Until OpenSM knows that many ends of links, all are active, and no route leads to a port without a link.

    Wait here between pulling a cable and plugging another into its port. If the node behind a port changes during
    a sweep, OpenSM gives it the old node's LID, and does not recover.
    """
    wait_until(lambda: is_settled(fabric, count), "the subnet manager")
