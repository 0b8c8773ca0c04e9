"""Run as a program, it writes the files that the tools keep into a new directory, with what the tools make of them."""
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from conftest import Sysfs
from lab import LAB, Fabric, execute, fattree
from scenes import SWITCH, eventful_history, local_devices, neighbour_table

ALWAYS = "--since 1971-01-01 --until 2200-01-01"


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


def history_records(path):
    """Every row of the SQL views and every record of ibhistory's, each with the name of its view."""
    def view(words, member):
        return execute(f"ibhistory --db {path} {ALWAYS} --top 0 --json {words}").ok().json[member]

    members = {"errors": "error_growth", "events": "events", "busy": "busy", "congested": "congested"}
    records = [(name, record) for name, member in members.items() for record in view(name, member)]
    for port in rows(path, "ports"):
        steps = view(f"port {port['device'] or port['guid']} {port['number']}", "intervals")
        records += [("port", step) for step in steps]
    return records + [("sql-" + name, row) for name in ("ports", "samples", "events") for row in rows(path, name)]


def write(directory):
    directory.mkdir()
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fabric.ours(f"ibnetdiscover --json {directory}/fabric.json").ok()
        eventful_history(fabric)
        shutil.copy(fabric.directory / "history.db", directory)
        lines = (f"{name} {json.dumps(record)}\n" for name, record in history_records(fabric.directory / "history.db"))
        (directory / "history.txt").write_text("".join(sorted(lines)))

        doctor = "ibdoctor --local --window 1ms --only link-errors --state"
        fabric.plant(SWITCH, 1, SymbolErrorCounter=40)
        fabric.ours(f"{doctor} link.json").ok()
        shutil.copy(fabric.directory / "link.json", directory / "ibdoctor-link.json")
        local_devices(Sysfs(fabric.directory / "other"))
        fabric.ours(f"{doctor} ibdoctor.json --sysfs-root other").ok()
        shutil.copy(fabric.directory / "ibdoctor.json", directory)
    with Fabric(fattree(2, 8)) as fabric:
        (fabric.directory / "table").write_text(neighbour_table(1, 6, 31))
        fabric.ours("ibreach --state addresses.db --neighbors table --learn").ok()
        shutil.copy(fabric.directory / "addresses.db", directory)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
