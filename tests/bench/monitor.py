"""What a day's window costs the service in memory, and what the routes cost a week's history."""
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from lab import wait_until
from monitoring import await_sample, findings, service

SAMPLES_A_DAY = 2880
READINGS_A_WEEK = 6 * 24 * 7  # the most that the collector allows itself
WEEK_BYTES_A_PORT = 154_000  # as the benchmark of the history measures it


def age_by_a_day(path):
    """Makes its one sample a day old. In each since then, one port in a hundred has counted errors."""
    with closing(sqlite3.connect(path)) as database, database:
        (now,) = database.execute("SELECT time_ms FROM run").fetchone()
        start = now - 30_000 * (SAMPLES_A_DAY - 10)
        database.execute("UPDATE run SET time_ms = ?", [start])

        for run in range(2, SAMPLES_A_DAY - 10):
            time = start + 30_000 * run
            database.execute("INSERT INTO run VALUES (?, ?, ?, 900, 0)", [run, time, time - start])
            database.execute(
                "INSERT INTO event SELECT ?, port.id, counter.id, 'grew', ?, 1, ? FROM port, counter"
                " WHERE port.id % 100 = 0 AND name = 'symbol_error'",
                [run, time, run],
            )
        database.execute("UPDATE progress SET last_run = ?, clock_ms = ?", [run, now - start])


def measure_window(fabric):
    def peak_megabytes(path, least_findings):
        with service(f"--fabric --interval 1ms --db {path}", fabric) as process:
            for _ in range(3):
                await_sample(process)
            assert len(findings(process)) >= least_findings
            return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024

    new, day = (fabric.directory / name for name in ("new.db", "day.db"))
    fabric.ours(f"ibcollect --fabric --db {new}").ok()
    shutil.copy(new, day)
    age_by_a_day(day)

    without, with_window = peak_megabytes(new, 0), peak_megabytes(day, 100)
    print(f"\nThe service's peak memory: {without:.1f} MB on a new history, and {with_window:.1f} MB on a day's")
    return with_window < 1.1 * without


def measure_routes(fabric):
    """It pulls an uplink and plugs it back, so it comes last."""

    def stored_bytes(table, column):
        with closing(sqlite3.connect(fabric.directory / "routes.db")) as database:
            return database.execute(f"SELECT coalesce(sum(length({column}) + 50), 0) FROM {table}").fetchone()[0]

    def has_rerouted():
        fabric.ours("ibcollect --fabric --db routes.db")
        return stored_bytes("rerouting", "difference")

    has_rerouted()
    fabric.console('Unlink "S-0002c90300a00010"[30]')
    wait_until(has_rerouted, "new routes")
    fabric.console('ReLink "S-0002c90300a00010"[30]')

    whole, difference = stored_bytes("forwarding", "ports"), stored_bytes("rerouting", "difference")
    share = (whole + READINGS_A_WEEK * difference) / (12_000 * WEEK_BYTES_A_PORT)
    print(f"\nThe routes take {whole / 1e3:.0f} kB, and a lost uplink's differences {difference / 1e3:.1f} kB.")
    print(f"With one of those every ten minutes, they add {share:.2%} to a week's history")
    return share < 0.1
