"""How often ibmesh names the right spine, and how long a large merge takes. It exits 1 if a target is missed."""
import sys
import tempfile

from clos import FAULTS, HOSTS, Clos, job_results, spine_address, suspects
from lab import execute

RUNS = 10
MOST_SECONDS = 5


def measure_merge():
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(job_results(1000, 8, dead=(417, 5), bad_spine=(2, 6)))
        file.flush()
        run = execute(["ibmesh", "--merge", "--json", file.name])
        megabytes = file.tell() / 1e6
    right = sorted(suspects(run, "kind", "address")) == [("adapter", "10.5.1.168"), ("switch", "10.200.2.6")]
    verdict = "both faults found" if right else "WRONG VERDICT"
    print(f"ibmesh --merge, 1,000 hosts with 8 rails, {megabytes:.0f} MB: {run.seconds:.1f} s, {verdict}")
    return right and run.seconds < MOST_SECONDS


def measure_faults():
    def is_found(fault, spine):
        if fault == "healthy":
            run = clos.probe(HOSTS[21])
            return run.status == 0 and "flows" in run.json["pairs"][0] and not run.json["suspects"]
        with clos.fault(fault, spine):
            found = suspects(clos.probe(HOSTS[21]), "kind", "address", "symptom")
        return found == [("switch", spine_address(spine), FAULTS[fault][2])]

    def blames_an_adapter(spine):
        """The kernel's probe takes one path, which may be the dead one."""
        with clos.fault("total loss", spine):
            return ("adapter",) in suspects(clos.probe(f"{HOSTS[12]} {HOSTS[21]} {HOSTS[22]}"), "kind")

    with Clos() as clos:
        wrong = sum(blames_an_adapter(spine) for spine in (1, 2, 3))
        print(f"ibmesh without responders, a dead spine: an adapter is blamed in {wrong} of 3 runs", flush=True)
        met = wrong == 0
        with clos.responders(21):
            for fault in ("healthy", *FAULTS):
                right = sum(is_found(fault, 1 + run % 3) for run in range(RUNS))
                print(f"ibmesh on three spines, {fault}: right in {right} of {RUNS} runs", flush=True)
                met &= right == RUNS
    return met


def measure():
    return all([measure_merge(), measure_faults()])


if __name__ == "__main__":
    sys.exit(0 if measure() else 1)
