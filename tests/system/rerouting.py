"""Waiting for the subnet manager to follow a change of the cabling, as the stock tools see it."""
import os
import re
import signal
import time

from lab import wait_until

SWEEP_SECONDS = 10  # OpenSM's default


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


def ask_for_sweep(fabric):
    if "FABRIC_SM_PID" in fabric.env:
        os.kill(int(fabric.env["FABRIC_SM_PID"]), signal.SIGHUP)

    for manager in getattr(fabric, "managers", []):
        if manager.process:
            manager.process.send_signal(signal.SIGHUP)


def await_links(fabric, count):
    """Until OpenSM knows that many ends of links, all are active, and no route leads to a port without a link.

    Wait here between pulling a cable and plugging another into its port. If the node behind a port changes during
    a sweep, OpenSM gives it the old node's LID, and does not recover.
    """
    last_sweep = time.monotonic()

    def has_settled():
        nonlocal last_sweep
        if is_settled(fabric, count):
            return True

        # OpenSM ignores a switch's traps after ten in a row, and in the lab no timed sweep makes up for that.
        if time.monotonic() > last_sweep + SWEEP_SECONDS:
            ask_for_sweep(fabric)
            last_sweep = time.monotonic()
        return False

    wait_until(has_settled, "the subnet manager")
