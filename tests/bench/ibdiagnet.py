"""Whether time and memory for ibdiagnet's output grow with its size and no faster. It exits 1 if not."""
import sys
import tempfile
from pathlib import Path

from db_csv import healthy
from lab import BIN, execute

HOSTS_EACH = 39
MOST_GROWTH = 15  # for ten times the nodes


def cost_of(nodes):
    with tempfile.TemporaryDirectory() as folder:
        path = healthy(nodes // (HOSTS_EACH + 1), HOSTS_EACH).write(Path(folder)) / "ibdiagnet2.db_csv"
        command = f"time -f '%U %S %M' {BIN}/ibqueryerrors --load-cache {folder}"
        runs = [execute(command, Path("/usr/bin")).ok() for _ in range(3)]
        assert f"{nodes} nodes checked" in runs[0].out
        figures = [[float(word) for word in run.err.split()] for run in runs]
        seconds, megabytes = min((user + system, peak / 1024) for user, system, peak in figures)
        size = path.stat().st_size / 1e6
        print(f"db_csv of {nodes:,} nodes, {size:.1f} MB: {seconds:.2f} s of CPU, {megabytes:.0f} MB", flush=True)
        return seconds, megabytes


def measure():
    return all(large < MOST_GROWTH * small for small, large in zip(cost_of(2000), cost_of(20000)))


if __name__ == "__main__":
    sys.exit(0 if measure() else 1)
