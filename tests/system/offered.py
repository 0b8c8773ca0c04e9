"""What a build offers its users, as lines of text. Run as a program, it adds them to the pins in tests/release."""
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from conftest import Sysfs
from lab import BIN, BUILD, LAB, ROOT, Fabric, Guest, execute
from scenes import LEAF, SWITCH, add_sa_records, eventful_history, local_devices, neighbour_table
from test_doctor import TREE, growing, host
from test_verbs import running

PINS = ROOT / "tests/release"
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
# Fields whose values are words that a program may compare with.
WORDS = {"tool", "cause", "source", "verdict", "event", "change", "operation", "result", "technology", "record_type"}


def paths(value, path="", key=""):
    if path:
        yield f"{path} {JSON_TYPES.get(type(value), 'null')}"
    if isinstance(value, dict):
        for name, member in value.items():
            yield from paths(member, f"{path}.{name}", name)
    elif isinstance(value, list):
        for item in value:
            yield from paths(item, path + "[]")
    elif key in WORDS:
        yield f"{path} = {value}"


def fields(run, commands, label="", **settings):
    """The JSON fields and the exit status of each of these commands, which semicolons separate."""
    for command in (" ".join(each.split()) for each in commands.split(";")):
        done = run(command + " --json", **settings)
        lines = set(paths(done.json))
        if not command.startswith("ibdoctor"):  # a new check may find more
            lines.add(f"exit {done.status}")
        yield from (f"{command}{label and f' ({label})'}: {line}" for line in lines)


def metrics(path, label):
    text = path.read_text()
    yield from (f"{label}: {name} {kind}" for name, kind in re.findall(r"^# TYPE (\w+) (\w+)$", text, re.M))
    for name, labels in re.findall(r"^(\w+)\{(.*)\} \S+$", text, re.M):
        for key, value in re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels):
            yield f"{label}: {name}{{{key}}}" + f" = {value}" * (key in ("collector", "uplink_type"))


def columns(path):
    with closing(sqlite3.connect(path)) as database:
        for name, kind in database.execute("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"):
            for _, column, *_ in database.execute(f"PRAGMA table_info({name})"):
                yield f"{path.name}: {kind} {name} has {column}"


def commands(directory):
    """Tools, options, exit statuses and ibdoctor's checks."""
    operands = {  # with which a tool gets as far as looking for a device
        "ibcacheedit": "missing.cache new.cache",
        "ibccconfig": "CT 2 0 0",
        "ibccquery": "CI 2",
        "ibcollect": "--db h.db",
        "ibdoctor": "--state state",
        "ibfindnodesusing": "0x1000 1",
        "ibfindnodesusing.pl": "0x1000 1",
        "ibhistory": "--db missing.db",
        "ibping": "2",
        "ibportstate": "2 1",
        "ibreach": "--state state --neighbors /dev/null 0x0002c90300100061",
        "ibres": "missing0",
        "ibroute": "2",
        "ibstat": "missing0",
        "ibsysstat": "2",
        "ibtopo": "slurm",
        "ibtracert": "1 2",
        "smpdump": "2 16",
        "smpquery": "ni 2",
        "vendstat": "-N 2",
    }
    for tool in (path.name for path in BIN.iterdir()):
        yield tool
        usage = execute(f"{tool} --help --verbose").out
        for letter, name, value in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", usage, re.M):
            yield f"{tool} {name} takes {'a' if value else 'no'} value"
            yield from [f"{tool} {name} is also {letter}"] * bool(letter)
        failing = f"--sysfs-root empty {operands.get(tool, '')}"
        for case, words in {"help": "-h", "version": "-V", "bad usage": "--no-such-option", "failure": failing}.items():
            yield f"{tool} on {case}: exit {execute(f'{tool} {words}', cwd=directory).status}"
        if tool != "ibres":  # its words depend on this machine's kernel
            answer = execute(f"{tool} --json {failing}", cwd=directory).json
            yield from (f"{tool} on failure: {line}" for line in paths(answer))
    for check in execute("ibdoctor --list-checks --json").ok().json["checks"]:
        yield f"ibdoctor has the check {check['check']} in the family {check['family']}"
    yield from fields(execute, "ibdoctor --list-checks")


def queries(directory):
    """The tools that ask one node, or the subnet administrator."""
    operations = "NI ND PI PIE SI PKeys SL2VL VLArb GI MEPI".split()
    records = "CPI NR PIR SL2VL PKTR VLAR IIR LR SR PR MCMR LFTR MFTR GIR SWIR SMIR".split()
    groups = """xmtsl rcvsl xmtdisc rcverr extended_speeds oprcvcounters flowctlcounters vloppackets vlopdata
                vlxmitflowctlerrors vlxmitcounters swportvlcong rcvcc slrcvfecn slrcvbecn xmitcc vlxmittimecc smplctl"""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        add_sa_records(fabric)
        fabric.plant(SWITCH, 3, LinkDownedCounter=255)
        with fabric.firmware("optional_attributes"):
            yield from fields(fabric.ours, ";".join(f"smpquery {operation} 2 1" for operation in operations))
            yield from fields(fabric.ours, ";".join(f"perfquery --{group} 2 1" for group in groups.split()))
        with fabric.firmware("optional_attributes", reed_solomon=True):
            yield from fields(fabric.ours, "perfquery --extended_speeds 2 1", "RS-FEC")
        yield from fields(fabric.ours, ";".join(f"saquery {record} --smkey 1" for record in records))
        yield from fields(
            fabric.ours,
            """perfquery; perfquery 2 3; perfquery -x 2 3; perfquery -a 2; perfquery -R 2 1; perfquery 2 1,9;
               ibaddr; ibaddr 2; smpquery -K pi 1; smpquery -t 100 ni 99; smpdump 2 0x11; smpdump -s 2 16; sminfo;
               saquery -s; saquery -g; saquery -m --smkey 1; saquery -D; saquery -L sw2; saquery -G sw2; saquery -O 2;
               ibroute 2; ibroute -M 2; dump_fts; dump_lfts; dump_mfts; ibtracert 1 5; ibtracert -m 0xc000 1 4;
               ibportstate 2 2; ibportstate 1 1; ibportstate 2 7 disable --dry-run; ibportstate 2 1 disable;
               ibportstate 2 7 disable; ibportstate 2 7 fdr10 0""",
        )
        fabric.send_set("0,1,3 0x19 0 ff03030002ff04")
        yield from fields(fabric.ours, "ibtracert 1 5", "no route")


def sweeps(directory):
    """The tools that walk the subnet."""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fabric.plant(SWITCH, 3, SymbolErrorCounter=77, PortXmitDiscards=65535, PortRcvErrors=2)
        fabric.plant(SWITCH, 3, "PortXmitDiscardDetails", PortInactiveDiscards=6)
        fabric.plant(SWITCH, 3, "PortRcvErrorDetails", PortLocalPhysicalErrors=2)
        (fabric.directory / "limits").write_text("SymbolErrorCounter=10\n")
        fabric.ours("ibnetdiscover --json before.json").ok()
        yield from fields(
            fabric.ours,
            """ibnodes; ibhosts; ibswitches; ibrouters; ibnodes before.json; ibnetdiscover; ibnetdiscover -m -g;
               ibnetdiscover -l; iblinkinfo; iblinkinfo -p -D 0,1; ibqueryerrors; ibqueryerrors --counters;
               ibqueryerrors -r -c --data --details --threshold-file limits""",
        )
        yield from fields(fabric.ours, "ibnodes; ibnetdiscover", "no SMI", WIRE_NO_SMI=1)
        yield from fields(fabric.ours, "ibqueryerrors -t 200", "dead agent", WIRE_DEAD_PMA=3)
        fabric.console('Error "R-0000000000000300"[1] 100')
        yield from fields(fabric.ours, "ibhosts -t 200; ibnetdiscover -t 200; iblinkinfo -t 200", "silent node")
        fabric.console('Unlink "R-0000000000000300"')
        fabric.ours("ibnetdiscover --json after.json").ok()
        for tool in ("ibnetdiscover", "iblinkinfo"):
            yield from fields(fabric.ours, f"{tool} --diff before.json", "node gone")
            yield from fields(fabric.ours, f"{tool} --load-cache before.json --diff after.json", "node new")


def diagnosis(directory):
    """ibdoctor, ibtopo, ibtop and ibreach on a fat tree, in which one adapter has no name."""
    doctor = "ibdoctor -t 200 --window 1ms"
    reach = "ibreach -t 200 --state addresses.db --neighbors table"
    with Fabric(TREE.replace("node00031", "ubuntu")) as fabric:
        fabric.ours("ibnetdiscover --json good.json").ok()
        (fabric.directory / "table").write_text(neighbour_table(6))
        with growing(fabric, (LEAF, 3, "SymbolErrorCounter", 3)):
            yield from fields(fabric.ours, f"{doctor} --routes; {doctor} --hosts node000[00-07]")
        yield from fields(
            fabric.ours,
            f"""ibtopo slurm; ibtopo drain pod01-leaf03 pod00-spine00; ibtopo where node00006 missing;
                ibtop --fabric --interval 100ms --count 1; {reach} --learn; {reach} 10.0.0.6;
                {reach} 0x0002c90300100061; {reach} 10.0.0.7""",
        )
        fabric.console(*(f'Error "S-0002c90300b00000"[{port}] 100' for port in range(1, 9)))
        yield from fields(fabric.ours, doctor, "silent switch")
        fabric.console(f'Unlink "{host(6)}"')
        (fabric.directory / "table").write_text("10.0.0.6 dev ib0 FAILED\n")
        yield from fields(fabric.ours, f"{doctor} --expect good.json; {reach} 10.0.0.6", "unplugged")
        yield from columns(fabric.directory / "addresses.db")


def history(directory):
    """ibcollect's JSON, CSV, metrics and SQL, and ibhistory's views."""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        eventful_history(fabric)
        views = [f"ibhistory --db history.db {view}" for view in ("errors", "events", "busy", "congested")]
        views += ["ibhistory --db history.db port MF0* 3", "ibhistory --db history.db port mlx5_0"]
        yield from fields(fabric.ours, ";".join(["ibhistory --db history.db", *views]))
        for command in (*views, "ibcollect --fabric"):  # a script may count columns
            heading = fabric.ours(command + " --csv").ok().out.splitlines()[0].split(",")
            yield from (f"{command} --csv: column {at:02} is {name}" for at, name in enumerate(heading, 1))
        fabric.plant(SWITCH, 4, PortRcvErrors=65535)
        yield from fields(fabric.ours, "ibcollect --fabric --textfile fabric.prom")
        yield from metrics(fabric.directory / "fabric.prom", "fabric metrics")
        yield from fields(fabric.ours, "ibcollect --fabric -t 200", "dead agent", WIRE_DEAD_PMA=3)
        yield from columns(fabric.directory / "history.db")


def local(directory):
    """The tools on a saved sysfs tree."""
    sysfs = Sysfs(directory / "sys")

    def run(command):
        return execute(f"{command} --sysfs-root sys", cwd=directory)

    doctor = "ibdoctor --local --window 1ms --state state"
    local_devices(sysfs)
    run(doctor)
    local_devices(sysfs, counters__symbol_error=65535)
    yield from fields(
        run,
        f"""ibstat; ibstat -l; ibstat -p; ibstat -s; ibstatus; ibaddr; ibaddr --gids; ibdev2netdev -v; perfquery;
            perfquery -x; perfquery --hw -C mlx5_1; iblinkinfo -C mlx5_1; ibqueryerrors -C mlx5_1;
            ibtop --interval 10ms --count 1; ibcollect --textfile local.prom; {doctor}""",
    )
    yield from metrics(directory / "local.prom", "local metrics")


def roce(guest):
    """The tools that need a kernel's RDMA stack."""
    kinds = ";".join(f"ibres {kind}" for kind in ("qp", "cm_id", "cq", "mr", "pd", "ctx", "srq"))
    started = guest.run(
        """rping -s -a 192.0.2.2 -p 7176 >&2 & echo $!
           until rdma resource show cm_id | grep -q 'LISTEN.*:7176 '; do sleep 0.1; done
           rping -c -I 192.0.2.1 -a 192.0.2.2 -p 7176 >&2 & echo $!
           until [ "$(rdma resource show qp | grep -c 'RC state RTS')" = 2 ]; do sleep 0.1; done
           sleep 0.5; kill -STOP $!; sleep 0.5
           : >serving; ibping -S -v -C rxe1 >&2 2>serving & echo $!
           until grep -q answering serving; do kill -0 $! || exit 1; sleep 0.1; done"""
    )
    try:
        started.ok()
        with running(guest, "verbs_user hold 5"):
            yield from fields(guest.run, f"ibres; {kinds}; ibres --tree; ibres --by-process")
        yield from fields(guest.run, "ibping -c 1 --dgid fe80::ff:fe00:2")
    finally:
        guest.run("kill -KILL " + " ".join(started.out.split())).ok()
    yield from fields(guest.run, "ibping -c 1 -t 100 -o 0x2c9 --dgid fe80::ff:fe00:2", "no server")
    yield from fields(
        guest.run,
        """ibres missing0; ibprobe; ibprobe --gid-index 9; ibstat; ibaddr --gids; perfquery; ibqueryerrors --counters;
           ibtop --interval 100ms --count 1; ibreach --state pins.db 192.0.2.2; ibreach --state pins.db 192.0.2.9""",
    )


SCENARIOS = [commands, queries, sweeps, diagnosis, history, local]


def symbols():
    listed = subprocess.run(["nm", "-D", "--defined-only", BUILD / "lib/libdiag.so"], capture_output=True, text=True)
    return re.findall(r"^\w+ \w (_Z(?:T[ISV])?NK?4diag2v1\w+)", listed.stdout, re.M)


def pinned(name):
    lines = set((PINS / f"{name}.txt").read_text().splitlines())
    assert lines, f"{name}.txt is empty"
    return lines


def pin(name, lines):
    path = PINS / f"{name}.txt"
    old = pinned(name) if path.exists() else set()
    new = set(lines) - old
    path.write_text("".join(line + "\n" for line in sorted(old | new)))
    print(f"{path.name} has {len(new)} new lines")


if __name__ == "__main__":
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            pin(scenario.__name__, scenario(Path(scratch)))
    with Guest() as booted:
        pin("roce", roce(booted))
    if not (PINS / "symbols.txt").exists():  # they belong to the frozen headers
        pin("symbols", symbols())
