"""ibmesh's verdicts on speed, and its bandwidth beside perftest's. It exits 1 if a target is missed."""
import json
import os
import random
import re
import statistics
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from clos import HOSTS, ShapedClos, spine_address, suspects
from lab import Fabric, execute, fattree
from slow_cables import Plan
from stand_in_hosts import StandInHosts

RUNS = 10
LOAD, PROBES = "--bandwidth --token-file token", "--gather 2s --wait 2s --flows 16"


def cases(clos, run):
    """For each: the fault, ibmesh's options, and the kind, symptom and possible places of the one suspect."""
    host, rail, spine = f"gpu{1 + run % 4}", run % 2, 1 + run % 3
    adapters, half = clos.RAILS[host], clos.LIMIT.format(10)
    return {
        "healthy, under load": (nullcontext(), LOAD, None),
        "healthy, probed": (nullcontext(), PROBES, None),
        "a host at half rate": (clos.on_links(adapters, half), LOAD, ("host", "slow", "host", [host])),
        "a slow rail": (
            clos.on_links([each[rail] for each in clos.RAILS.values()], half),
            LOAD,
            ("rail", "slow", "rail", [rail]),
        ),
        "a slow spine": (
            clos.on_spine(spine, clos.LIMIT.format(8)),
            LOAD,
            ("switch", "slow", "address", [spine_address(spine, leaf) for leaf in (1, 2)]),
        ),
        "a late host": (clos.on_links(adapters, "netem delay 200ms"), PROBES, ("host", "late", "host", [host])),
        "a one-way loss": (
            clos.on_links([adapters[rail]], "netem loss 20%"),
            PROBES,
            ("adapter", "loss", "device", [f"rh{adapters[rail]}"]),
        ),
    }


def is_right(clos, fault, options, wanted):
    with fault:
        run = clos.job(options)

    if wanted is None:
        right = run.status == 0 and len(run.json["pairs"]) == 24
    else:
        *verdict, field, places = wanted
        right = suspects(run, "kind", "symptom", field) in ([(*verdict, place)] for place in places)
    if not right:
        print("  wrong:", run.json.get("suspects"), run.err, flush=True)
    return right


def measure_verdicts(clos):
    met = True
    for name in cases(clos, 0):
        right = sum(is_right(clos, *cases(clos, run)[name]) for run in range(RUNS))
        print(f"ibmesh, a job of four hosts, {name}: right in {right} of {RUNS} runs", flush=True)
        met &= right == RUNS
    return met


def compare_with_perftest(clos, discipline, count):
    """Ours over perftest's, from rh11 to rh21, in the median of runs that take turns."""
    perftest = f"ib_write_bw -x 1 -F -n {count} -t 4 --report_gbits --output bandwidth"
    theirs, ours = [], []
    with clos.on_links([11, 21], discipline), clos.responders(21, options=LOAD):
        for _ in range(7):
            script = f"{perftest} -d rh21 >&2 & until ss -ltn | grep -q :18515; do sleep 0.1; done"
            run = clos.run(f"{script}; {perftest} -d rh11 127.0.0.1; wait").ok()
            theirs.append(float(re.findall(r"[\d.]+", run.out)[-1]))
            ours.append(clos.probe(f"{LOAD} {HOSTS[21]}").json["pairs"][0]["gbps"])

    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(f"ibmesh beside ib_write_bw, {discipline}: {1000 * ours:.1f} and {1000 * theirs:.1f} Mbit/s", flush=True)
    return ours / theirs


def measure_beside_perftest(clos):
    shaped = [compare_with_perftest(clos, clos.LIMIT.format(rate), 100) for rate in (20, 40)]
    return compare_with_perftest(clos, "pfifo limit 10000", 500) >= 0.95 and all(abs(it - 1) <= 0.03 for it in shaped)


def measure_one_core():
    with tempfile.TemporaryDirectory() as folder:
        hosts = StandInHosts(Path(folder), rails=8, gbps=0)
        core = {min(os.sched_getaffinity(0))}
        command, environment = hosts.command(1, "--json"), hosts.environment(1)
        run = execute(command, env=environment, preexec_fn=lambda: os.sched_setaffinity(0, core))

    # In the first round all eight rails send at once.
    least = min(pair.get("first_gbps", pair["gbps"]) for pair in run.json["pairs"])
    print(f"ibmesh on one core, with 8 rails that complete at once: requests for {least:,.0f} Gb/s on the slowest")
    return least >= 800


def measure_cables():
    with Fabric(fattree(5)) as fabric:
        plan = Plan(fabric)
        unloaded, shares = len(plan.unloaded_links()), plan.shares_within_a_round()
        print(f"ibmesh's plan for 2,000 hosts: {len(plan.rounds)} rounds, {len(plan.links) // 2} pairs,", end=" ")
        print(f"{unloaded} of {len(plan.routes.links_in_use())} links unloaded, shared in a round: {shares}")

        cables = plan.loaded_cables()
        right = [sum(plan.is_right(random.Random(seed), count, cables) for seed in range(100)) for count in range(3)]
        print("  with 0, 1 and 2 slow cables: right in {}, {} and {} of 100 cases".format(*right), flush=True)
    return len(plan.rounds) <= 40 and not unloaded and not shares and right[0] == 100 and min(right) >= 99


def measure_merge():
    """Each of 1,000 hosts meets 8 others on 8 rails, and one adapter has half the rate."""

    def pair(source, target, rail):
        adapter = {"device": f"mlx5_{rail}", "rail": rail, "rate_gbps": 400}
        ends = [{"host": f"gpu{host}", **adapter} for host in (source, target)]
        gbps = round(chance.gauss(390, 4) / (2 if rail == 5 and 417 in (source, target) else 1), 1)
        connections = [round(chance.gauss(gbps, 4), 1) for _ in range(32)]
        figures = {"bandwidth": True, "gbps": gbps, "connection_gbps": connections, "paths": []}
        return {"from": ends[0], "to": ends[1], "state": "ok", **figures}

    chance = random.Random(1)
    with tempfile.NamedTemporaryFile("w") as file:
        for host in range(1000):
            peers = [(host + step) % 1000 for step in (1, 7, 99, 250)]
            ways = [way for peer in peers for way in ((host, peer), (peer, host))]
            pairs = [pair(*way, rail) for way in ways for rail in range(8)]
            print(json.dumps({"schema": 1, "errors": [], "pairs": pairs}, indent=2), file=file, flush=True)
        run = execute(["ibmesh", "--merge", "--json", file.name])
        megabytes = file.tell() / 1e6

    right = suspects(run, "host", "device") == [("gpu417", "mlx5_5")]
    verdict = "the adapter is found" if right else "WRONG VERDICT"
    print(f"ibmesh --merge, bandwidth of 1,000 hosts with 8 rails, {megabytes:.0f} MB: {run.seconds:.1f} s, {verdict}")
    return right and run.seconds < 5


def measure():
    met = [measure_one_core(), measure_merge(), measure_cables()]
    with ShapedClos(seconds=5400) as clos:
        met.append(measure_beside_perftest(clos))
        met.append(measure_verdicts(clos))
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if measure() else 1)
