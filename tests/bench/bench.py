"""Times our tools and the stock ones in turn. It exits 1 if a target is missed."""
import argparse
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import bandwidth
import ibdiagnet
import job_log
import mesh
import monitor
import node_check
import page
import scoreboard
import why_cases
from lab import BIN, BUILD, STOCK, Fabric, execute, fattree, wait_until
from monitoring import fetch, free_port, service

LEAF = "0x0002c90300a00100"
SHALLOW = {"WIRE_QUEUE": 4}


@dataclass
class Case:
    ours: str
    least_ratio: float  # stock's time over ours
    stock: str = None  # if it is another command
    settings: dict = field(default_factory=dict)
    most_megabytes: float = None
    runs: int = 3
    slow: bool = False  # stock takes minutes
    same_as: str = None  # our command on a healthy wire, which must print the same

    @property
    def title(self):
        return " ".join([*(f"{name}={value}" for name, value in self.settings.items()), self.ours])


def cases(fabric):
    lid = fabric.lid(LEAF)
    exporters = [f"perfquery {lid} 1", "ibaddr"]
    single = [
        "perfquery",
        f"perfquery -x -G {LEAF} 1",
        f"ibaddr {lid}",
        f"ibaddr -G {LEAF}",
        f"smpquery portinfo {lid} 1",
        f"smpdump {lid} 0x11",
        "sminfo",
        f"saquery NR {lid}",
        "ibportstate -D 0,1 3",
        f"ibroute -n {lid}",
        f"ibtracert {lid} {fabric.lid('0x0002c90300107001')}",
    ]
    collect = "ibcollect --fabric --db history.db --textfile fabric.prom"
    fabric.ours(collect).ok()  # the timed runs are repeats
    return [
        Case("ibnodes", 10, most_megabytes=32),
        *(Case(command, 5, settings=SHALLOW) for command in ("ibnetdiscover", "iblinkinfo")),
        *(Case(command, 5, settings=SHALLOW) for command in ("ibqueryerrors", "ibqueryerrors --counters")),
        Case("ibnetdiscover -p", 100, settings={**SHALLOW, "WIRE_LOSS": 1}, slow=True, same_as="ibnetdiscover -p"),
        Case("ibqueryerrors", 50, settings={**SHALLOW, "WIRE_DEAD_PMA": lid}, slow=True),
        Case("dump_fts", 4),
        Case(f"ibroute {lid}", 5),
        *(Case(command, 1 / 1.5, runs=9) for command in ("saquery", "saquery PIR", "saquery LR", "saquery LFTR")),
        Case("ibdoctor", 2, "ibqueryerrors"),
        Case("ibdoctor --routes", 1, "dump_fts"),
        Case(collect, 6, "ibqueryerrors --counters", most_megabytes=64),
        *(Case(command, 1 / 1.4, runs=401) for command in exporters),
        *(Case(command, 1 / 1.5, runs=41) for command in single),
    ]


def timed(fabric, directory, command, settings):
    """A run, and its peak resident memory in MB. A direct child of Python would inherit Python's peak."""
    run = fabric.ours(f"time -f %M {directory}/{command}", Path("/usr/bin"), **settings)
    return run, int(run.err.split()[-1]) / 1024


def mads(run):
    return sum(run.wire.get(kind, 0) for kind in ("smp", "perf", "sa", "other"))


def measure(fabric, case):
    stock_command = case.stock or case.ours
    ours, our_memory = [], timed(fabric, BIN, case.ours, case.settings)[1]
    first, stock_memory = timed(fabric, STOCK, stock_command, case.settings)
    stock = [first] if case.slow else []
    for _ in range(case.runs):
        ours.append(fabric.ours(case.ours, **case.settings).ok())
        stock += [] if case.slow else [fabric.stock(stock_command, **case.settings)]
    our_time, stock_time = (statistics.median(run.seconds for run in runs) for runs in (ours, stock))
    overruns = sum(run.wire.get("overruns", 0) for run in ours)
    misses = [
        reason
        for reason, missed in {
            f"ratio under {case.least_ratio:.2f}": stock_time / our_time < case.least_ratio,
            f"over {case.most_megabytes} MB": case.most_megabytes and our_memory >= case.most_megabytes,
            "overruns": overruns,
            "another result": case.same_as and {run.out for run in ours} != {fabric.ours(case.same_as).out},
            "sent a Set": any(run.wire.get("sets") for run in ours),
        }.items()
        if missed
    ]
    print(
        f"{our_time:8.4f} {stock_time:8.4f} {stock_time / our_time:7.2f} {mads(ours[0]):7} {mads(stock[0]):7} "
        f"{our_memory:6.1f} {stock_memory:6.1f} {overruns:8}  {case.title}"
        + "".join("  MISSED: " + miss for miss in misses),
        flush=True,
    )
    return not misses


def measure_dead_agent(fabric):
    command = "ibcollect --fabric --db history.db"
    healthy = fabric.ours(command).ok().seconds
    sick = fabric.ours(command, WIRE_DEAD_PMA=fabric.lid(LEAF)).seconds
    print(f"\n{command}: {healthy:.2f} s, and {sick:.2f} s with one switch's agent dead")
    return sick < healthy + 4.5


def measure_harm(fabric):
    """What a pause, silent nodes and a job's check cost."""
    ours, stock = (run("ibnetdiscover", WIRE_PAUSE_MS=500).wire["peak_smp"] for run in (fabric.ours, fabric.stock))
    print(f"\nWIRE_PAUSE_MS=500 ibnetdiscover: at most {ours} SMPs outstanding; stock {stock}")
    job = fabric.ours("ibdoctor --hosts node000[20-35]").ok()
    print(f"ibdoctor --hosts, 16 hosts of a leaf: {job.seconds:.2f} s, {mads(job)} MADs")
    healthy = fabric.ours("ibnetdiscover").ok().seconds
    silent = [f'"H-{0x0002C90300100000 + 16 * number:016x}"[1]' for number in range(100, 2000, 190)]
    fabric.console(*(f"Error {port} 100" for port in silent))
    sick = fabric.ours("ibnetdiscover").ok().seconds
    fabric.console(*(f"Error {port} 0" for port in silent))  # or the next case would see OpenSM drop them
    print(f"ibnetdiscover: {healthy:.2f} s, and {sick:.2f} s with ten silent nodes")
    return ours <= 16 and mads(job) < 8000 and sick < healthy + 4.5


def measure_service(fabric):
    """A repeated sample with all that is served of it: the time of 11 samples on end, less that of one."""

    def seconds(count):
        return fabric.ours(f"ibcollect --fabric --interval 1ms --count {count} --listen {free_port()}").ok().seconds

    ours = statistics.median((seconds(11) - seconds(1)) / 10 for _ in range(3))
    stock = statistics.median(fabric.stock("ibqueryerrors --counters").seconds for _ in range(3))
    print(f"\nThe service's repeated sample: {ours:.2f} s; ibqueryerrors --counters {stock:.2f} s, {stock / ours:.1f}x")
    return stock / ours >= 10


def measure_cables(fabric):
    with fabric.firmware("registers"):
        run = fabric.ours("ibcable --csv", WIRE_SERVICE_US=2000).ok()
    ends = run.out.count(",PART-1,")
    print(f"\nibcable with 2 ms for each register: {ends} ports in {run.seconds:.1f} s, {run.wire['sets']} Sets")
    return ends == 12000 and run.seconds < 10 and run.wire["sets"] == 0


def measure_flatness():
    def megabytes_after(samples):
        wait_until(lambda: fetch(process.port, "/metrics") and len(output.read_bytes().splitlines()) >= samples, "it")
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024

    with Fabric(fattree(1, 4)) as fabric:
        output = fabric.directory / "samples"
        with service("--fabric --interval 1ms --db h.db --json", fabric, output.open("w")) as process:
            early, late = megabytes_after(100), megabytes_after(1100)
    print(f"\nThe service's memory after 100 samples: {early:.1f} MB, and after 1,100: {late:.1f} MB")
    return late < early + 3  # SQLite's cache fills, up to 2 MB


def measure_outputs():
    print("\nibcollect --fabric at 122,880 ports")
    peaks = []
    with Fabric(fattree(20, 64), FABRIC_WAIT="3000") as fabric:
        listen = f"--interval 1ms --count 2 --listen {free_port()}"
        for options in ("--textfile m.prom --db h.db", "--textfile lean.prom --lean", "--json", "--csv", listen):
            run, megabytes = timed(fabric, BIN, f"ibcollect --fabric --deadline 5m {options}", {})
            print(f"  {run.ok().seconds:5.1f} s {megabytes:6.1f} MB  {options}", flush=True)
            peaks.append(megabytes)
        print(
            "  " + ", ".join(f"{it.name}: {it.stat().st_size / 1e6:.0f} MB" for it in fabric.directory.glob("*.prom"))
        )
    return max(peaks) < 250


def measure_history(thinning):
    """A week of one-minute samples of 1,000 busy ports."""
    ports, samples = 1000, 7 * 24 * 60
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "week.db"
        execute(["generate_history", path, ports, samples, thinning], BUILD / "tests").ok()
        size = path.stat().st_size
        print(
            f"\nA week of {ports} ports, {thinning}: {size / 1e6:.0f} MB, {size / ports / samples:.1f} bytes a sample"
        )
        times = []
        for view in ("", "busy", "congested", "errors", "events", "port leaf007 12"):
            runs = [execute(f"ibhistory --db {path} --since 8d {view} {form}").ok() for form in ("", "--json")]
            times += [run.seconds for run in runs]
            print(
                f"  {runs[0].seconds:6.3f} s, in JSON {runs[1].seconds:6.3f} s  ibhistory --since 8d {view}", flush=True
            )
    return size <= 64 * ports * samples and max(times) < 1


def measure_scale():
    """Discovery of ten times as many nodes, without a subnet manager."""
    print("\nibnetdiscover without a subnet manager")
    costs = []
    for size in ((5,), (20, 64)):
        topology = fattree(*size)
        ports = topology.count("\n[")
        with Fabric(topology, FABRIC_SM="0") as fabric:
            ours = [timed(fabric, BIN, "ibnetdiscover", {}) for _ in range(3)]
            stock, stock_memory = timed(fabric, STOCK, "ibnetdiscover", {})
        seconds, memory = statistics.median(run.seconds for run, _ in ours), ours[0][1]
        print(
            f"  {ports:7} ports: {seconds:.2f} s, {memory:.1f} MB; stock {stock.seconds:.2f} s, {stock_memory:.1f} MB"
        )
        costs.append((seconds / ports, memory / ports))
    return memory <= stock_memory and all(large <= 1.5 * small for small, large in zip(*costs))


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="run the cases that contain TEXT")
    parser.add_argument("--slow", action="store_true", help="add the cases in which stock takes minutes")
    options = parser.parse_args()
    print("Median wall time on 'fattree 5' in ibsim. The wire's timing is a model, not hardware.\n")
    print("  ours s  stock s   ratio    MADs   stock     MB  stock overruns  command")
    with Fabric(fattree(5)) as fabric:
        chosen = [case for case in cases(fabric) if options.only in case.title and (options.slow or not case.slow)]
        met = [measure(fabric, case) for case in chosen]
        if options.only in "ibcollect":
            met.append(measure_dead_agent(fabric))
        if options.only in "service":
            met += [measure_service(fabric), measure_flatness(), monitor.measure_window(fabric)]
        if options.only in "ibcable":
            met.append(measure_cables(fabric))
        if options.only in "node-check":
            met.append(node_check.measure(fabric))
        if options.only in "harm":
            met.append(measure_harm(fabric))
        if options.only in "service":
            met.append(monitor.measure_routes(fabric))
        if options.only in "page":  # last, since it changes the routes
            met.append(page.measure(fabric))
    if options.only in "scale" and options.slow:
        met.append(measure_scale())
    if options.only in "outputs" and options.slow:
        met.append(measure_outputs())
    if options.only in "ibmesh" and options.slow:
        met.append(mesh.measure())
    if options.only in "bandwidth" and options.slow:
        met.append(bandwidth.measure())
    if options.only in "ibdiagnet":
        met.append(ibdiagnet.measure())
    if options.only in "scoreboard":
        met += [scoreboard.report(20), why_cases.report(200)]
    if options.only in "ibwhy":
        met.append(job_log.measure())
    if options.only in "ibhistory":
        met += [measure_history(thinning) for thinning in ("thinned", "unthinned")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
