"""How long a node's check of eight rails takes, healthy and with a stuck device."""
import os
import statistics
import tempfile
import time
from pathlib import Path

from lab import execute
from shapes import NDR, Host

LIMITS = {"npd": 5, "nagios": 10, "drain": 30}  # the callers' own, in seconds


def timed(command, status):
    start = time.monotonic()
    run = execute(command)
    assert run.status == status, run.out + run.err
    return time.monotonic() - start


def measure(fabric):
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder) / "sys")
        rails = [host.adapter(f"mlx5_{number}", NDR) for number in range(8)]
        command = f"ibdoctor --sysfs-root {host.root} --state {folder}/state --ports 8 --format "
        timed(command + "npd", 0)
        from_files = statistics.median(timed(command + "npd", 0) for _ in range(21))

        (rails[1].port / "state").unlink()
        os.mkfifo(rails[1].port / "state")
        stuck = {caller: timed(command + caller, 1 if caller == "npd" else 2) for caller in LIMITS}

    # The simulator gives a process one port, so a link's MADs are timed alone, with a second start of the program.
    def link():
        start = time.monotonic()
        fabric.ours("ibdoctor --format npd --skip locked-memory --state node-check").ok()
        return time.monotonic() - start

    link()
    one_link = statistics.median(link() for _ in range(21))

    print(f"\nA node's check: {1000 * from_files:.0f} ms for 8 rails in sysfs, {1000 * one_link:.0f} ms for one link")
    print("With a stuck device: " + ", ".join(f"{caller} {seconds:.1f} s" for caller, seconds in stuck.items()))
    return from_files < 0.2 and all(stuck[caller] < LIMITS[caller] for caller in LIMITS)
