"""The body of scripts/garble."""
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from lab import BIN, LAB, Fabric, fattree

LEAF = "0x0002c90300a00010"
COMMANDS = [
    "ibnetdiscover -g -f",
    "iblinkinfo --json",
    f"iblinkinfo -G {LEAF} -a",
    "ibqueryerrors -r --data --details",
    "ibnodes",
    "ibdoctor --routes --window 1ms --html page.html",
    "ibdoctor --local --state state --window 1ms",
    "ibtopo slurm",
    "ibtop --fabric --count 1 --interval 1ms",
    "ibreach --state sightings 0x0002c90300100061",
    "dump_fts",
    f"ibroute -M -a -G {LEAF} 0xc000 0xc100",
    f"ibtracert -G 0x0002c90300100061 {LEAF}",
    f"ibportstate -G {LEAF} 5",
    f"smpquery -G sl2vl {LEAF} 1",
    f"smpquery -G pkeys {LEAF} 1",
    "saquery PIR",
    "ibcollect --fabric --json",
    f"perfquery -l -x -G {LEAF} 255",
]


def main(seeds):
    asan = subprocess.run(["g++", "-print-file-name=libasan.so"], capture_output=True, text=True).stdout.strip()
    failures = 0
    statuses = {command: Counter() for command in COMMANDS}
    with Fabric(fattree(2, 8)) as fabric:
        preload = f"LD_PRELOAD={asan} {fabric.env['LD_PRELOAD']}"
        # The simulator's own library leaks.
        options = f"detect_leaks=0:exitcode=99:suppressions={LAB}/asan-suppressions"
        settings = {"WIRE_GARBLE": 2, "ASAN_OPTIONS": options}
        plain = {"LD_PRELOAD": ""}
        for seed in range(1, seeds + 1):
            for command in COMMANDS:
                line = ["timeout", "60", "env", preload, *f"{BIN}/{command} -t 100".split()]
                run = fabric.ours(line, Path("/usr/bin"), WIRE_SEED=seed, **settings, **plain)
                statuses[command][run.status] += 1
                crashed = run.status not in (0, 1, 2, 3, 255) or re.search("Sanitizer|runtime error", run.err)
                if crashed or not any(run.wire.values()):
                    failures += 1
                    print(f"seed {seed}: {command}: exit {run.status}\n{run.err[:3000]}")
    for command, counts in statuses.items():
        print(f"{command}: runs by exit status {dict(sorted(counts.items()))}")
    print(f"{failures} of {seeds * len(COMMANDS)} runs crashed or hung")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
