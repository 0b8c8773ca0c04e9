"""Run as a program, it writes the files that the tools keep into a new directory, with what the tools make of them."""
import gzip
import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from clos import HOSTS, Clos
from conftest import Sysfs
from lab import BUILD, CLONE_NEWUTS, LAB, ROOT, Fabric, enter_namespace, execute, fattree
from scenes import LEAF, SWITCH, eventful_history, local_devices, neighbour_table
from sick import FABRIC_OPTIONS, HOST_OPTIONS, fading_history, sick_fabric, sick_host

RELEASE = ROOT / "tests/release"
ALWAYS = "--since 1971-01-01 --until 2200-01-01"
SYSFS_ROOT = "SYSFS-ROOT"  # stands in a kept baseline for the path of the tree that it is about
# Members that hold prose, which any release may word anew.
WORDING = {"evidence", "next_step", "figure", "reason", "detail", "message", "hint"}
FABRIC_BUNDLES, HOST_BUNDLES = ["fabric.gz", "fabric-anonymized.gz"], ["host.gz", "host-anonymized.gz"]
# Commands that read the kept files, each with the members of its JSON that must not change.
READERS = {
    **{f"ibdoctor --load-cache {name}": "findings ports" for name in HOST_BUNDLES},
    **{f"ibdoctor --load-cache {name}": "findings ports plans" for name in FABRIC_BUNDLES},
    **{f"ibnetdiscover --load-cache {name}": "nodes origin" for name in FABRIC_BUNDLES},
    **{f"dump_fts --load-cache {name}": "switches" for name in FABRIC_BUNDLES},
    **{f"ibcable --load-cache {name}": "cables" for name in FABRIC_BUNDLES},
    **{f"ibqueryerrors --counters --load-cache {name}": "ports" for name in FABRIC_BUNDLES},
    "ibdoctor --load-cache fabric.gz --acks acks.json": "findings",
    "ibdoctor --list-acks --acks acks.json": "acknowledgements",
    f"ibhistory cables --db cables.db {ALWAYS}": "samples cables",
    f"ibhistory events --db cables.db {ALWAYS}": "events",
    f"ibhistory pauses --db pauses.db {ALWAYS}": "samples pauses",
    "ibmesh --merge mesh.json": "pairs suspects",
}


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


def without_wording(value):
    if isinstance(value, dict):
        return {name: without_wording(member) for name, member in value.items() if name not in WORDING}
    return [without_wording(item) for item in value] if isinstance(value, list) else value


def reading(directory, command, members):
    """Those members of a command's JSON, without their wording, and with the findings in the order of their IDs."""
    document = execute(command + " --json", cwd=directory).json
    assert document["complete"], document["errors"]

    document.get("findings", []).sort(key=lambda finding: finding["id"])
    return without_wording({name: document[name] for name in members})


def build_user(release, path, headers, libraries):
    """Builds the program that was written for that release."""
    flags = ["-std=c++20", "-Wl,-z,now", f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    subprocess.run(["g++", RELEASE / f"library-{release}/user.cpp", "-o", path, *flags, "-ldiag"], check=True)
    return path


def keep(source, directory, names):
    for name in names.split():
        shutil.copy(source / name, directory)


def write_histories(directory):
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fabric.ours(f"ibnetdiscover --json {directory}/fabric.json").ok()
        eventful_history(fabric)
        keep(fabric.directory, directory, "history.db")
        lines = (f"{name} {json.dumps(record)}\n" for name, record in history_records(fabric.directory / "history.db"))
        (directory / "history.txt").write_text("".join(sorted(lines)))

        doctor = "ibdoctor --local --window 1ms --only link-errors --state"
        fabric.plant(SWITCH, 1, SymbolErrorCounter=40)
        fabric.ours(f"{doctor} ibdoctor-link.json").ok()
        local_devices(Sysfs(fabric.directory / "other"))
        fabric.ours(f"{doctor} ibdoctor.json --sysfs-root other").ok()
        keep(fabric.directory, directory, "ibdoctor-link.json")
        baseline = (fabric.directory / "ibdoctor.json").read_text()
        (directory / "ibdoctor.json").write_text(baseline.replace(str(fabric.directory / "other"), SYSFS_ROOT))

    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fading_history(fabric)
        keep(fabric.directory, directory, "cables.db cables.db.cables cables.db.subnet")

        # The counter is reset in between, so that only the files know its total of 75.
        for errors in (70, 5):
            fabric.plant(SWITCH, 3, SymbolErrorCounter=errors)
            fabric.ours("ibcollect --fabric --lean --textfile fabric.prom").ok()
        keep(fabric.directory, directory, "fabric.prom fabric.prom.state")


def write_addresses(directory):
    with Fabric(fattree(2, 8)) as fabric:
        (fabric.directory / "table").write_text(neighbour_table(1, 6, 31))
        fabric.ours("ibreach --state addresses.db --neighbors table --learn").ok()
        keep(fabric.directory, directory, "addresses.db")


def write_bundles(directory):
    with sick_fabric() as fabric:
        earlier = fabric.ours(f"ibdoctor {FABRIC_OPTIONS} --bundle fabric.gz --json")
        (directory / "findings.json").write_text(earlier.out)
        fabric.ours(f"ibdoctor {FABRIC_OPTIONS} --bundle fabric-anonymized.gz --anonymize")

        (dim,) = (finding["id"] for finding in earlier.json["findings"] if finding["check"] == "cable-light")
        fabric.ours(f"ibdoctor --load-cache fabric.gz --acks acks.json --ack {dim} --for 99y --reason ordered").ok()

        sick_host(fabric.directory)
        execute(f"ibdoctor {HOST_OPTIONS} --bundle host.gz", cwd=fabric.directory)
        execute("ibdoctor --load-cache host.gz --bundle host-anonymized.gz --anonymize", cwd=fabric.directory)
        keep(fabric.directory, directory, " ".join(FABRIC_BUNDLES + HOST_BUNDLES) + " acks.json pauses.db")


def write_snapshot(directory):
    with Fabric(fattree(2, 4)) as fabric:
        user = build_user(2, fabric.directory / "user", ROOT / "libdiag/include", BUILD / "lib")
        fabric.plant(LEAF, 4, PortRcvErrors=65535)

        # The second leaf forgets its route to the last host.
        table = bytearray.fromhex(fabric.stock("smpdump -D 0,1,3,2 0x19 0").ok().out.split("SMP")[0])
        table[fabric.lid("0x0002c90300100071")] = 0xFF
        fabric.send_set("0,1,3,2 0x19 0 " + table.hex())

        with fabric.firmware("growing", counters=[(fabric.lid("0x" + LEAF[2:]), 3, "SymbolErrorCounter", 3)]):
            fabric.ours("user save snapshot.json", user.parent).ok()

        (directory / "snapshot.json.gz").write_bytes(gzip.compress((fabric.directory / "snapshot.json").read_bytes()))
        (directory / "snapshot.txt").write_text(fabric.ours("user check snapshot.json", user.parent).ok().out)


def write_mesh(directory):
    with Clos() as clos, clos.responders(12, 21), clos.fault("total loss", 2):
        clos.run("echo old >/proc/sys/kernel/hostname").ok()
        (directory / "mesh.json").write_text(clos.probe(f"{HOSTS[12]} {HOSTS[21]} {HOSTS[22]}").out)


def write_readings(directory):
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(directory, Path(scratch, "kept"))
        readings = {command: reading(copy, command, members.split()) for command, members in READERS.items()}
        gauges = rows(copy / "cables.db", "gauge")
        checks = [each["check"] for each in execute("ibdoctor --list-checks --json").ok().json["checks"]]

    text = json.dumps({"checks": checks, "commands": readings, "gauges": gauges}, indent=1)
    (directory / "readings.json.gz").write_bytes(gzip.compress(text.encode()))


if __name__ == "__main__":
    # The tools write the host's name into their files.
    enter_namespace(CLONE_NEWUTS)
    socket.sethostname("old")

    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    for step in (write_histories, write_addresses, write_bundles, write_snapshot, write_mesh, write_readings):
        step(target)
