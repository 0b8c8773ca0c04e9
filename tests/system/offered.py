"""What a build offers its users, as facts about each tool. Run as a program, it adds them to the release's schemas.

A scenario yields pairs of a tool and a fact.
"""
import json
import re
import shutil
import sqlite3
import struct
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from canned import Agent, noise
from clos import job_results
from conftest import Sysfs
from kept import ALWAYS, RELEASE
from lab import BIN, LAB, Fabric, Guest, execute
from monitoring import fetch, service
from scenes import LEAF, SWITCH, add_sa_records, eventful_history, local_devices, neighbour_table
from shapes import EDR, NDR, Cabling, Host
from sick import FABRIC_OPTIONS, HOST_OPTIONS, sick_fabric, sick_host
from test_audits import WRONG_IDS
from test_doctor import TREE, growing, host
from test_vendstat import CONFIG_SPACE, GENERAL_INFO, GROUP_CONFIG, GROUP_INFO, INFINISCALE3, general_info, records
from test_verbs import running

SCHEMAS = RELEASE / "schemas"
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
# Fields whose values are words that a program may compare with: in any tool, and in some.
WORDS = {"tool", "cause", "source", "verdict", "event", "change", "operation", "result", "technology", "record_type"}
OWN_WORDS = {
    "ibcable": {"severity"},
    "ibccconfig": {"attribute"},
    "ibccquery": {"attribute"},
    "ibcollect": {"severity", "status"},
    "ibdoctor": {"severity", "status", "role"},
    "ibhistory": {"figure"},
    "ibidsverify": {"kind"},
    "ibmesh": {"state", "kind", "symptom"},
    "ibnetdiscover": {"kind"},
}
WORD_LABELS = {"collector", "uplink_type", "severity", "kind", "direction", "symptom"}


def paths(value, words, path="", key=""):
    if path:
        yield f"{path} {JSON_TYPES.get(type(value), 'null')}"
    if isinstance(value, dict):
        for name, member in value.items():
            yield from paths(member, words, f"{path}.{name}", name)
    elif isinstance(value, list):
        for item in value:
            yield from paths(item, words, path + "[]")
    elif key in words:
        yield f"{path} = {value}"


def members(tool, document, name="json"):
    return ((tool, f"{name} {line}") for line in paths(document, WORDS | OWN_WORDS.get(tool, set())))


def fields(run, commands, label="", **settings):
    """The JSON fields and the exit status of each of these commands, which semicolons separate."""
    for command in commands.split(";"):
        tool, *arguments = command.split()
        done = run(" ".join([tool, *arguments, "--json"]), **settings)
        yield from members(tool, done.json)

        if tool != "ibdoctor" or "--only" in arguments:  # otherwise a new check may find more
            yield tool, f"exit {done.status} from {' '.join([tool, *arguments])}{label and f' ({label})'}"


def headings(run, command, view="", option=" --csv"):
    """A script may count the columns of a CSV."""
    names = run(command + option).out.splitlines()[0].split(",")
    return ((command.split()[0], f"csv {view and view + ' '}column {at:02} is {it}") for at, it in enumerate(names, 1))


def metrics(tool, text):
    yield from ((tool, f"metric {name} {kind}") for name, kind in re.findall(r"^# TYPE (\w+) (\w+)$", text, re.M))
    for name, labels in re.findall(r"^(\w+)\{(.*)\} \S+$", text, re.M):
        for key, value in re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels):
            yield tool, f"metric {name}{{{key}}}" + f" = {value}" * (key in WORD_LABELS)


def columns(tool, path):
    with closing(sqlite3.connect(path)) as database:
        for name, kind in database.execute("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"):
            for _, column, *_ in database.execute(f"PRAGMA table_info({name})"):
                yield tool, f"sql {kind} {name} has {column}"


def commands(directory):
    """Tools, options, exit statuses and ibdoctor's checks."""
    operands = {  # with which a tool gets as far as looking for a device
        "ibcacheedit": "missing.cache new.cache",
        "ibccconfig": "CT 2 0 0",
        "ibccquery": "CI 2",
        "ibcollect": "--db h.db",
        "ibdoctor": "--state state",
        "ibfindnodesusing": "0x1000 1",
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
    for path in BIN.iterdir():
        tool = path.resolve().name
        if path.name != tool:
            yield tool, f"alias {path.name}"
            continue

        usage = execute(f"{tool} --help --verbose").out or execute(f"{tool} --help").out
        for letter, name, value in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", usage, re.M):
            yield tool, f"option {name}{value and ' VALUE'}{letter and ', also ' + letter}"

        failing = "--db missing" if tool == "ibhistory" else f"--sysfs-root empty {operands.get(tool, '')}"
        for case, words in {"help": "-h", "version": "-V", "bad usage": "--no-such-option", "failure": failing}.items():
            yield tool, f"exit {execute(f'{tool} {words}', cwd=directory).status} on {case}"
        if tool != "ibres":  # its words depend on this machine's kernel
            yield from members(tool, execute(f"{tool} --json {failing}", cwd=directory).json)

    for check in execute("ibdoctor --list-checks --json").ok().json["checks"]:
        yield "ibdoctor", f"check {check['check']} in the family {check['family']}"
    yield from fields(execute, "ibdoctor --list-checks")


def vendor_queries(fabric):
    """The tools whose agents the simulator lacks."""
    def ask(mad_class, offset, answers, commands, label=""):
        agent = Agent(fabric, mad_class, offset, answers)
        return fields(lambda command: agent.ours(command)[0], commands, label)

    def with_dry_runs(tool, changes):
        return ";".join(f"{tool} {flag} {change}" for change in changes.split(";") for flag in ("", "--dry-run"))

    congestion = {(attribute, 0): noise(224, attribute) for attribute in (0x01, *range(0x11, 0x19))}
    congestion[0x17, 0] = noise(32) + bytes([0, 1]) + noise(190)  # a table of two entries
    congestion[0x13, 0] = b"\x01" + noise(223)
    changes = "CK 2 0x11 1 2 3; SS 2 0x1f 0x1 0x1 0xd 201 6 2:123 543; SP 2 3 1 0 9 77 46; CS 1 1 5 400 7 130 9"
    yield from ask(0x21, 32, congestion, ";".join(f"ibccquery {it} 2" for it in "CP CI CK CL SS SP CS CT TI".split()))
    yield from ask(0x21, 32, congestion, with_dry_runs("ibccconfig", changes + "; CT 1 1 0 3:16 1:2"))
    yield from ask(0x21, 32, {(0x13, 0): b"\x02" + noise(223)}, "ibccquery CL 1", "an adapter's log")

    vendor = {(0x01, 0): noise(72), (GENERAL_INFO, 0): general_info(INFINISCALE3)}
    vendor[GROUP_INFO, 1], vendor[GROUP_CONFIG, 1] = struct.pack(">3I", 2, 7, 9), struct.pack(">3I", 0, 2, 8)
    vendor.update({(CONFIG_SPACE, records(count)): noise(12 * count) for count in (1, 8, 16)})
    yield from ask(0x0A, 32, vendor, "vendstat -Nw 2; vendstat -i 2 1; vendstat -R 4 2")
    yield from ask(0x0A, 32, vendor, with_dry_runs("vendstat", "-c 2,8 2 1; -W 10,1234,ff0 2"))

    status = {(0x10, 0): b"", (0x11, 0): b"node7", (0x12, 0): b"cpu 0: model Some CPU MHZ 2600.5\n\0"}
    yield from ask(0x33, 40, status, "ibsysstat 2; ibsysstat 2 host; ibsysstat 2 cpu")


def queries(directory):
    """The tools that ask one node, or the subnet administrator."""
    operations = "NI ND PI PIE SI PKeys SL2VL VLArb GI MEPI".split()
    kinds = "CPI NR PIR SL2VL PKTR VLAR IIR LR SR PR MCMR LFTR MFTR GIR SWIR SMIR".split()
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
        yield from fields(fabric.ours, ";".join(f"saquery {record} --smkey 1" for record in kinds))
        yield from fields(
            fabric.ours,
            """perfquery; perfquery 2 3; perfquery -x 2 3; perfquery -a 2; perfquery -R 2 1; perfquery 2 1,9;
               ibaddr; ibaddr 2; smpquery -K pi 1; smpquery -t 100 ni 99; smpdump 2 0x11; smpdump -s 2 16; sminfo;
               saquery -s; saquery -g; saquery -m --smkey 1; saquery -D; saquery -L sw2; saquery -G sw2; saquery -O 2;
               ibroute 2; ibroute -M 2; dump_fts; dump_lfts; dump_mfts; ibtracert 1 5; ibtracert -m 0xc000 1 4;
               ibportstate 2 2; ibportstate 1 1; ibportstate 2 7 disable --dry-run; ibportstate 2 1 disable;
               ibportstate 2 7 disable; ibportstate 2 7 fdr10 0""",
        )
        yield from vendor_queries(fabric)
        fabric.send_set("0,1,3 0x19 0 ff03030002ff04")
        yield from fields(fabric.ours, "ibtracert 1 5", "no route")


def audits(fabric):
    """ibcable and the stock scripts' successors, on the odd fabric."""
    fabric.ours("ibnetdiscover --cache before.cache").ok()
    yield from fields(fabric.ours, "ibcacheedit --caguid 0x100:0x700 before.cache after.cache; ibidsverify")
    with fabric.firmware(WRONG_IDS, lids={(1, 2): (2, 0), (1, 3, 2): (0, 0)}, port_guids={0x200: 0x1000}):
        yield from fields(fabric.ours, "ibidsverify", "duplicates")

    ports = {(2, 7): {"reason": b"Signal not detected"}, (2, 2): {"copper": True}}
    with fabric.firmware("registers", ports=ports, refusing=[fabric.lid("0x202")]):
        yield from fields(fabric.ours, "ibcable 0x1000; ibcable 0x1000 7")
    with fabric.firmware("optional_attributes", reed_solomon=True):
        yield from fields(fabric.ours, "ibcable 0x1000 3", "no registers")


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
        yield from audits(fabric)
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
        yield from fields(fabric.ours, "check_lft_balance; ibfindnodesusing 0x0002c90300a00000 5")
        fabric.console(*(f'Error "S-0002c90300b00000"[{port}] 100' for port in range(1, 9)))
        yield from fields(fabric.ours, doctor, "silent switch")
        fabric.console(f'Unlink "{host(6)}"')
        (fabric.directory / "table").write_text("10.0.0.6 dev ib0 FAILED\n")
        yield from fields(fabric.ours, f"{doctor} --expect good.json; {reach} 10.0.0.6", "unplugged")
        yield from columns("ibreach", fabric.directory / "addresses.db")


def faults(directory):
    """Plans, cables, acknowledgements and the service, on a fabric with many faults."""
    with sick_fabric() as fabric:
        first = fabric.ours(f"ibdoctor {FABRIC_OPTIONS} --bundle sick.gz --json")
        (fabric.directory / "first.json").write_text(first.out)
        (dim,) = (finding["id"] for finding in first.json["findings"] if finding["check"] == "cable-light")
        yield from members("ibdoctor", first.json)

        saved = "ibdoctor --load-cache sick.gz --acks acks"
        yield from headings(fabric.ours, saved)
        yield from fields(fabric.ours, f"{saved} --ack {dim} --for 1d --reason ordered")
        yield from fields(
            fabric.ours,
            f"""{saved} --list-acks; {saved} --only cable-light; {saved} --only cable-swapped;
                ibdoctor --explain cable-light; ibcable; ibtopo plan""",
        )
        yield from headings(fabric.ours, "ibcable")
        yield from headings(fabric.ours, "ibtopo plan", "plan", option="")

        with service("--fabric --cables --interval 1h --acks acks", fabric) as process:
            yield from members("ibcollect", json.loads(fetch(process.port, "/findings.json")), "/findings.json")
            yield from metrics("ibcollect", fetch(process.port, "/metrics"))

        # Without the history, its errors count as cleared, once the stuck counter can be judged again.
        fabric.plant(LEAF, 4, PortRcvErrors=0)
        yield from fields(fabric.ours, "ibdoctor --window 1ms --new-since first.json")


def saved_files(directory):
    """What only files can give at once: trends, a large job's probes, and a switch with front-panel labels."""
    def run(command):
        return execute(command, cwd=directory)

    shutil.copytree(RELEASE / "kept-2", directory, dirs_exist_ok=True)
    for view in ("cables", "pauses"):
        yield from fields(run, f"ibhistory {view} --db {view}.db {ALWAYS}")
        yield from headings(run, f"ibhistory {view} --db {view}.db {ALWAYS}", view)
    yield from fields(run, f"ibhistory events --db cables.db {ALWAYS}")

    (directory / "job.json").write_text("".join(job_results(40, 2, dead=(7, 1), bad_spine=(0, 3))))
    yield from fields(run, "ibmesh --merge job.json; ibmesh --merge mesh.json --textfile mesh.prom")
    yield from metrics("ibmesh", (directory / "mesh.prom").read_text())

    cabling = Cabling()
    leaf = cabling.switch("leaf", 65)
    for number, rate in enumerate(["4xHDR", "4xHDR", "1xHDR"]):
        cabling.adapter(f"gpu{number} mlx5_0", leaf, rate=rate)
    (directory / "labelled").write_text(cabling.text())
    yield from fields(run, "ibtopo where gpu1 --load-cache labelled; ibdoctor --load-cache labelled")


def history(directory):
    """ibcollect's JSON, CSV, metrics and SQL, and ibhistory's views."""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        eventful_history(fabric)
        views = [f"ibhistory --db history.db {view}" for view in ("errors", "events", "busy", "congested")]
        views += ["ibhistory --db history.db port MF0* 3", "ibhistory --db history.db port mlx5_0"]
        yield from fields(fabric.ours, ";".join(["ibhistory --db history.db", *views]))
        for command in views:
            yield from headings(fabric.ours, command, command.split()[3])
        yield from headings(fabric.ours, "ibcollect --fabric")
        fabric.plant(SWITCH, 4, PortRcvErrors=65535)
        yield from fields(fabric.ours, "ibcollect --fabric --textfile fabric.prom")
        yield from metrics("ibcollect", (fabric.directory / "fabric.prom").read_text())
        yield from fields(fabric.ours, "ibcollect --fabric -t 200", "dead agent", WIRE_DEAD_PMA=3)
        yield from columns("ibcollect", fabric.directory / "history.db")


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
    yield from metrics("ibcollect", (directory / "local.prom").read_text())

    def run_here(command):
        return execute(command, cwd=directory)

    sick_host(directory)
    yield from fields(run_here, f"ibdoctor {HOST_OPTIONS}; ibdoctor {HOST_OPTIONS} --only firmware-health")
    for command in ("ibstat --roce", "ibtop --interval 10ms --count 1", "ibcollect --textfile roce.prom"):
        yield from fields(run_here, command + " --sysfs-root sick")
    yield from metrics("ibcollect", (directory / "roce.prom").read_text())

    # The other roles of a port, and no verdict because one port's state cannot be read.
    other = Host(directory / "other")
    other.adapter("mlx5_0", NDR)
    other.nvlink_bridge(["mlx5_1", "mlx5_2"])
    other.adapter("mlx5_3", EDR, up=False).unplug("3: Disabled")
    other.adapter("mlx5_4", EDR, up=False)
    (other.adapter("mlx5_5", NDR).port / "state").write_text("garbled\n")
    yield from fields(run_here, "ibdoctor --local --only port-down --sysfs-root other")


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
    # Neither waits for an answer, so neither depends on the guest's speed.
    yield from fields(guest.run, "ibmesh -C rxe0 203.0.113.200; ibmesh -C rxe1 --serve --for 1ms")


SCENARIOS = [commands, queries, sweeps, diagnosis, faults, saved_files, history, local]


def offered(guest):
    """Each tool's facts. The guest comes last, so that it can boot meanwhile."""
    pairs = set()
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            pairs.update(scenario(Path(scratch)))
    pairs.update(roce(guest))

    facts = defaultdict(set)
    for tool, fact in pairs:
        facts[tool].add(fact)
    return facts


def implied(facts):
    """An option that has gained a letter is still the option that had none."""
    return {fact.split(", also ")[0] for fact in facts if fact.startswith("option ") and ", also " in fact}


def pinned(tool):
    path = SCHEMAS / f"{tool}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def pin(tool, facts):
    old = pinned(tool)
    (SCHEMAS / f"{tool}.txt").write_text("".join(line + "\n" for line in sorted((old | facts) - implied(facts))))
    print(f"{tool} has {len(facts - old)} new facts")


if __name__ == "__main__":
    with Guest() as booted:
        for each in sorted(offered(booted).items()):
            pin(*each)
