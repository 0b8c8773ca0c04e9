"""The commands in the README and the recipes, run by a shell as they are written there.

Each section of those files has a list of steps here: its commands with what they must give, and between them what
happens to the fabric. A command that has no step must be in NOT_RUN.
"""
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest

from isolating import switchable
from job_logs import Log, Rank
from lab import BIN, BUILD, ROOT, Fabric, Guest, Run, execute, fattree, wait_until
from monitoring import fetch, free_port
from rerouting import await_links
from shapes import NDR, Host
from stand_in_hosts import STAND_IN
from test_reach import entry

PAGES = ["README.md", "docs/recipes.md"]
# The lab's tree under the manual's names: gpu00 to gpu31, four on each of leaf00 to leaf07. We are gpu00.
TREE = re.sub(r"pod(\d+)-leaf(\d+)", lambda name: f"leaf{4 * int(name[1]) + int(name[2]):02}", fattree(2, 8))
TREE = TREE.replace("node000", "gpu")
LEAF00, LEAF01 = "S-0002c90300a00000", "S-0002c90300a00010"
GPU06, GPU07 = "H-0002c90300100060", "H-0002c90300100070"
STAND_INS = {
    "squeue": "echo 'gpu[01-16]'",
    "sacct": "echo 'gpu[01-16]'",
    "scontrol": 'echo scontrol "$@"',
    "ibmesh": f'STAND_IN_GBPS=190 LD_PRELOAD="$LD_PRELOAD {STAND_IN}" exec {BIN}/ibmesh --udp-port $MESH_PORT "$@"',
    # Its hosts are gpu03, gpu04 and gpu09, and its night is short.
    "srun": """shift 2; job=$(echo "$@" --duration 20ms | sed 's/ 8h / 1s /'); set -f
        for n in 3 4 9; do
          SIM_HOST=H-0002c903001000${n}0 STAND_IN_HOST=gpu0$n $job | sed -u "s/^/$n: /" >rank$n &
        done; wait; cat rank3 rank4 rank9""",
    # With the kernel's table it would send a datagram to the address.
    "ibreach": f'exec {BIN}/ibreach --neighbors neighbours "$@"',
}
# In the guest, we are gpu00 with rxe0, and any other host is rxe1. The job's hosts start together, so they wait less.
ON_ROCE = """
    SLURM_JOB_NODELIST='gpu[00,07]'
    ibmesh() { command ibmesh -C rxe0 "$@"; }
    ssh() { exec unshare -u sh -c 'echo $0 >/proc/sys/kernel/hostname; exec "$@"' "$@" -C "${device:-rxe1}"; }
    srun() {
      while [[ $1 == -* ]]; do shift; done
      if [[ $2 == --bandwidth ]]; then
        set -- "${@/8h/1s}" --gather 60s --wait 20s --connections 2 --duration 100ms --token-file /etc/hosts
      else
        set -- "$@" --gather 3s --wait 2s --flows 8
      fi
      holder=$(HOLD_MESH_PORTS)
      device=rxe0 ssh gpu00 "$@" | sed 's/^/0: /' &
      ssh gpu07 "$@" | sed 's/^/1: /'
      wait; kill "$holder"
    }
    trap 'jobs -p | xargs -r kill; wait' EXIT
    set -o pipefail
""".replace("HOLD_MESH_PORTS", Guest.HOLD_MESH_PORTS)
NOT_RUN = {
    "scripts/demo": "it installs packages and builds; test_the_demo_ends_as_the_readme_shows runs the rest of it",
    "scripts/demo bash": "it installs packages and builds, and then is an interactive shell",
    "scripts/demo roce": "it installs packages and builds; test_mesh.py plants the same fault in the same fabric",
    "scripts/test": "it is what runs this test",
    "apt install prometheus": "it changes this machine; test_service.py runs that Prometheus on a pulled cable",
    "systemctl enable --now /usr/local/share/fabric-diags/ibcollect-listen.service": "test_units.py runs that unit",
    "systemctl restart prometheus": "it changes this machine",
}
COVERED_ELSEWHERE = {"Install"}  # by test_install.py and test_packages.py


def commands_in(markdown):
    """Yields each command's section, name and text. A whole script goes by its first line."""
    section = ""
    for heading, language, block, span in re.findall(
        r"^#+ ([^\n]+)|^```(\w*)\n(.*?)^```|((?:^\| )?`[^`]+`)", markdown, re.M | re.S
    ):
        section = heading or section
        if block.startswith("#!"):
            yield section, block.splitlines()[0], block
            continue
        if language:
            found = [re.sub(r"(^|\s+)#.*", "", line) for line in block.replace("\\\n", "").splitlines()]
        else:
            found = re.findall(r"^[*\d]\S* (?:\S+ ){4}root (.*)", block, re.M)  # cron's lines; the rest is output
        # Within a sentence, a single word is only the name of something.
        if re.fullmatch(r"\| `[^`]+`|`[a-z][\w/.-]*\s[^`]+`", span):
            found = [" ".join(span.strip("| `").split())]
        yield from ((section, command, command) for command in found if command)


MANUAL = {(section, name): text for page in PAGES for section, name, text in commands_in((ROOT / page).read_text())}


@dataclass
class Step:
    """`gives` is a pattern for the output, or for the file `written`. One that is `endless` is stopped at a match.
    A `status` of None allows a verdict either way, where it rests on the speed of this machine."""

    command: str
    status: int | None
    gives: str
    written: str = ""
    endless: bool = False
    on_roce: bool = False


class Site:
    """A fabric of its own, with the tools and the stand-ins on its PATH."""

    def __init__(self, fabric, as_user):
        self.fabric, self.home = fabric, fabric.directory
        self.variables = "JOB=17; SLURM_JOB_NODELIST='gpu[03-04,09]'; export SLURMD_NODENAME=gpu00\n"
        self.variables += f"export MESH_PORT={free_port()}\n"
        self.port = free_port()
        self.microwatts = 250  # what one lane of leaf01 port 2 receives; all others get 900
        (self.home / "bin").mkdir()
        for name, text in STAND_INS.items():
            self.stand_in(name, text)
        for tool in BIN.iterdir():
            if tool.name not in STAND_INS:
                (self.home / "bin" / tool.name).symlink_to(tool)
        (self.home / "neighbours").write_text(entry("10.1.0.7", 7))
        fabric.env.update(
            PATH=f"{self.home}/bin:{fabric.env['PATH']}",
            XDG_STATE_HOME=str(self.home / "state"),
            LD_PRELOAD=f"{fabric.env['LD_PRELOAD']} {as_user}",
            TZ=f"LAB{time.gmtime().tm_hour - 12:+}",  # about noon, so that 22:00 does not pass during a test
        )

    def stand_in(self, name, text):
        path = self.home / "bin" / name
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def shell(self, text):
        for theirs, ours in {
            "/usr/local/bin": self.home / "bin",
            "/usr/local/share/fabric-diags": ROOT / "etc",
            "/etc/prometheus": self.home,
            "9315": self.port,
            "--watch 10m": "--watch 10ms",
        }.items():
            text = text.replace(theirs, str(ours))
        return ["bash", "-o", "pipefail", "-c", self.variables + text]

    def run(self, text):
        if assignment := re.fullmatch(r"(\w+)=\$\(.*\)", text):
            run = self.run(f'{text} && echo "${assignment[1]}"')
            self.variables += f"{assignment[1]}='{run.out.strip()}'\n"
            return run
        with self.firmware_for(text):
            return self.fabric.ours(self.shell(text), Path("/bin"))

    def firmware_for(self, text):
        if "ibisolate" in text:
            return switchable(self.fabric)
        return self.optics() if re.search("ibcable|--cables|inventory", text) else nullcontext()

    def optics(self):
        port = self.fabric.lid(f"0x{LEAF01[2:]}"), 2
        return self.fabric.firmware("registers", ports={port: {"rx": [900, 900, self.microwatts, 900]}})

    def watch(self, text, pattern):
        """What a command prints or serves, until that matches."""
        output, seen = self.home / "output", ""

        def matches():
            nonlocal seen
            seen = output.read_text() + fetch(self.port, "/metrics")
            return re.search(pattern, seen, re.S) or process.poll() is not None

        with output.open("w") as file:
            process = subprocess.Popen(self.shell("exec " + text), stdout=file, env=self.fabric.env, cwd=self.home)
        try:
            wait_until(matches, pattern, 30)
        finally:
            process.terminate()
        return Run(process.wait(), seen, "")


def sample(site):
    site.run("ibcollect --fabric").ok()


def bad_cable(site):
    """Errors on leaf00 port 6, between two samples of the history."""
    sample(site)
    site.fabric.plant(LEAF00, 6, SymbolErrorCounter=500)
    sample(site)


def lose_a_job(site):
    """gpu07's link flaps, and gpu03 gets no answer from it."""
    sample(site)
    log = Log("2.29", "kubectl")
    log.start(Rank("gpu07"), time.time() - 600)
    log.fail(Rank("gpu03"), Rank("gpu07"), time.time())
    site.fabric.plant(GPU07, 1, LinkDownedCounter=1)
    sample(site)

    (site.home / "slurm-17.out").write_text(log.text)
    (site.home / "pods.log").write_text(log.text.replace("gpu0", "train-"))
    pods = "NAME NODE\\ntrain-3 gpu03\\ntrain-7 gpu07\\n"
    site.stand_in("kubectl", f"if [ $1 = get ]; then printf '{pods}'; else cat pods.log; fi")
    event = "mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged"
    site.stand_in("ssh", f"echo $(date +%FT%T%z) gpu07 kernel: {event}")


def flap_uplink(site):
    sample(site)
    site.fabric.plant("S-0002c90300a00070", 5, LinkDownedCounter=4)
    sample(site)


def swap_two_cables(site):
    site.fabric.console(f'Unlink "{GPU06}"', f'Unlink "{GPU07}"')
    await_links(site.fabric, 188)
    site.fabric.console(f'Link "{GPU06}"[1] "{LEAF01}"[4]', f'Link "{GPU07}"[1] "{LEAF01}"[3]')
    await_links(site.fabric, 192)


def pull_gpu07(site):
    site.fabric.console(f'Unlink "{GPU07}"')
    (site.home / "neighbours").write_text("10.1.0.7 dev ib0 FAILED\n")
    await_links(site.fabric, 190)


def write_a_plan(site):
    """It has gpu07 in gpu06's port, and the other way round."""
    rows = ["Source,Source Port,Destination,Destination Port", "leaf01,2,gpu05,mlx5_0"]
    (site.home / "pod7.csv").write_text("\n".join([*rows, "leaf01,3,gpu07,mlx5_0", "leaf01,4,gpu06,mlx5_0", ""]))


def write_a_bundle(site):
    assert site.run("ibdoctor --since 1h --window 1ms --bundle FILE").status == 1


def fade(site):
    """Eight readings of the cables, in which that lane loses light."""
    for site.microwatts in range(900, 500, -50):
        site.run("ibcollect --fabric --cables --cables-every 1ms").ok()


def eight_rails(site):
    host = Host(site.home / "sys")
    for number in range(8):
        host.adapter(f"mlx5_{number}", NDR, roce=True)
    site.stand_in("ibdoctor", f'exec {BIN}/ibdoctor --sysfs-root sys "$@"')


SWAPPED = r"cable-swapped.*gpu0[67].*gpu0[67]"
BAD_CABLE = r'link-errors: SymbolErrorCounter \+500.*"leaf00" \w+ port 6'
DIM_CABLE = r'cable-light.*"leaf01" \w+ port 2'
ROCE_PAIR = r"192\.0\.2\.2.* ok"
FLAPPED = r'\ALINK: [^\n]*\n *at "leaf01" \w+ port 4 <-> "gpu07 mlx5_0"'
LOAD = "srun -l --ntasks-per-node=1 ibmesh --bandwidth --serve --json "
HOSTS = '"$SLURM_JOB_NODELIST"'
SECTIONS = {
    "Tools": [
        Step("ibdoctor", 0, r"20 switches, 32 adapters"),
        Step("ibdoctor --local", None, r"Found .* on this host's 1 port"),
        Step("ibdoctor --hosts 'gpu[01-16]'", 0, r"leaf00.*spine"),
        write_a_plan,
        Step("ibdoctor --expect pod7.csv", 1, SWAPPED),
        Step("ibtop --fabric", 0, r"SENT.*leaf07", endless=True),
        Step("ibcable --worst 10", 0, r"\A[^\n]*\n[^\n]*leaf01"),
        Step("ibtopo drain leaf07", 0, r"gpu\[28-31\]"),
        Step("ibtopo summary", 0, r"20 switches.*1 \(leaves\) +8 +32 +6400 +32 +6400 +1:1"),
        Step("ibtopo inventory", 0, r"leaf07 +0x\w+ +Quantum [^\n]*27\.2012\.1010"),
        Step("ibtopo partitions", 0, r"full: gpu\[00-31\]"),
        Step("ibisolate leaf07 5", 0, r"uplinks left: 3 of 4.*Nothing was changed"),
        Step("ibtopo slurm", 0, r"SwitchName=leaf07 Nodes=gpu\[28-31\]"),
        Step("ibtopo kubernetes", 0, "node gpu31 fabric-diags/tier-0=leaf07"),
        Step("ibcollect --fabric", 0, r"\ASQLite", written="state/fabric-diags/history.db"),
        Step("/usr/local/bin/ibcollect --fabric", 0, r"\A\Z"),
        bad_cable,
        Step("ibcollect --fabric --interval 30s --listen 9315", 0, r"symbol_error_total\S+ 500\n", endless=True),
        Step("ibhistory --since 22:00", 0, r"leaf00[^\n]*500"),
        Step("ibhistory changes --since Tuesday", 0, "Nothing has changed"),
        write_a_bundle,
        Step("ibdoctor --load-cache FILE", 1, BAD_CABLE),
        Step("ibreach 10.1.0.7", 0, r'connected.*"leaf01" \S+ port 4'),
        lose_a_job,
        Step("ibwhy slurm-17.out", 1, FLAPPED),
        Step("ibstat --roce", 0, r"rxe0.*192\.0\.2\.1", on_roce=True),
        Step("ibmesh 'gpu[01-16]'", 0, ROCE_PAIR, on_roce=True),
        Step("ibmesh --bandwidth", 0, r"190 Gb/s.*1 of 1 pair healthy"),
        Step("ibres cm_id dst-port 7174", 0, r"rping[^\n]*192\.0\.2\.2:7174", on_roce=True),
        Step("ibprobe", 0, r"rdma_write +working", on_roce=True),
    ],
    "Speed and limits": [
        Step("ibdoctor --routes --cables --bundle fabric.gz --anonymize", 1, DIM_CABLE),
    ],
    "A job died": [
        lose_a_job,
        Step('ibwhy "slurm-$JOB.out"', 1, FLAPPED),
        Step("kubectl get pods -o wide > pods.txt", 0, "gpu07", written="pods.txt"),
        Step("kubectl logs -l job-name=train --prefix --timestamps --tail=-1 | ibwhy --host-map pods.txt", 1, FLAPPED),
        Step('ssh gpu07 journalctl -k -o short-iso | ibwhy "slurm-$JOB.out" -', 1, FLAPPED + ".*module was unplugged"),
    ],
    "A slow job": [
        bad_cable,
        Step('hosts=$(squeue -h -j "$JOB" -o %N)', 0, r"gpu\[01-16\]"),
        Step('ibdoctor --hosts "$hosts"', 0, r"leaf00.*spine"),
        Step('ibtop --hosts "$hosts"', 0, r"SENT.*gpu16", endless=True),
        Step('hosts=$(sacct -nXP -j "$JOB" -o nodelist)', 0, r"gpu\[01-16\]"),
        lambda site: site.fabric.plant(GPU07, 1, SymbolErrorCounter=77),
        sample,
        Step('ibhistory --since 8h --hosts "$hosts"', 0, r"gpu07[^\n]*77"),
        Step("ibmesh --bandwidth", 0, r"190 Gb/s.*1 of 1 pair healthy"),
        Step("ibmesh --bandwidth", 0, r"\d [kMG]b/s.*1 of 1 pair healthy", on_roce=True),
        Step(f"{LOAD}{HOSTS} | ibmesh --merge", 0, r"6 of 6 pairs healthy"),
    ],
    "A job hangs on RoCE": [
        Step("ibdoctor", 0, r"Rails: rxe0, rxe1", on_roce=True),
        Step("ibstat --roce", 0, r"rxe0.*192\.0\.2\.1", on_roce=True),
        Step("ibmesh gpu07", 0, ROCE_PAIR, on_roce=True),
        Step("ssh gpu07 ibmesh --serve --for 1m & sleep 2; ibmesh gpu07", 0, r"Answered [1-9]\d* probes", on_roce=True),
        Step(
            'srun -l --ntasks-per-node=1 ibmesh --serve --json "$SLURM_JOB_NODELIST" | ibmesh --merge',
            0,
            r"2 of 2 pairs healthy",
            on_roce=True,
        ),
    ],
    "A cable that may fail soon": [
        Step("ibcable --worst 10", 0, r"\A[^\n]*\n[^\n]*leaf01"),
        Step("ibdoctor --cables", 1, DIM_CABLE + r" serial SN\d+-2"),
        fade,
        Step("ibhistory cables", 0, r"leaf01 port 2"),
        Step("ibcollect --fabric --cables", 0, r"\A\Z"),
    ],
    "A flapping uplink": [
        flap_uplink,
        Step("ibisolate propose", 0, r"link-flap.*leaf07.*run: ibisolate"),
        Step("ibisolate leaf07 5", 0, r"uplinks left: 3 of 4"),
        Step("ibisolate leaf07 5 --apply --reason 'flaps' --ticket 4711", 0, r"isolated, as link-1"),
        Step("ibisolate list", 0, r"link-1 +isolated.*4711 +flaps"),
        Step("ibisolate restore leaf07 5 --apply --watch 10m", 0, r"The link is back at 4X HDR"),
    ],
    "A re-cabled rack": [
        Step("ibnetdiscover --json > before.json", 0, r'"gpu31 mlx5_0"', written="before.json"),
        swap_two_cables,
        Step("ibdoctor --expect before.json --html rack.html", 1, SWAPPED, written="rack.html"),
    ],
    "A new pod": [
        write_a_plan,
        Step("ibdoctor --expect pod7.csv", 1, SWAPPED + r".*1 of"),
        Step("ibdoctor --expect pod7.csv --csv > to-do.csv", 1, r"move.*leaf01.*move", written="to-do.csv"),
        Step("ibtopo plan > as-built.csv", 0, r"leaf01,[^\n]*3,[^\n]*gpu06", written="as-built.csv"),
        Step("ibdoctor --routes --bundle routes.gz", 0, r"20 switches"),
        Step(f"{LOAD}--for 8h --load-cache routes.gz {HOSTS} > load.json", 0, r'"gbps": 190', written="load.json"),
        Step(
            "ibmesh --merge load.json --load-cache routes.gz --html sign-off.html",
            1,  # ibsim's sysfs has no counters, so the hosts' own errors are unknown
            r"leaf07.*190 Gb/s",
            written="sign-off.html",
        ),
        Step(
            f"{LOAD}--for 8h {HOSTS} | ibmesh --merge --html sign-off.html",
            None,
            r"The pairs carry from.*2 link ends",
            on_roce=True,
        ),
    ],
    "A vendor ticket": [
        bad_cable,
        Step("ibdoctor --routes --cables --since 24h --bundle ticket.gz --anonymize", 1, BAD_CABLE),
        Step("ibdoctor --load-cache ticket.gz --html ticket.html", 1, r"\A(?!.*leaf00).*Counter \+500", "ticket.html"),
        Step("ibqueryerrors --load-cache ticket.gz", 1, r"port 6: \[SymbolErrorCounter == 500\]"),
    ],
    "A switch reboot": [
        Step("ibnetdiscover --json > before.json", 0, r'"leaf07"', written="before.json"),
        Step("ibtopo drain leaf07", 0, r"gpu\[28-31\]"),
        Step("hosts=$(ibtopo drain leaf07 --json | jq -r .cut_off_list)", 0, r"\Agpu\[28-31\]\n\Z"),
        Step("scontrol update nodename=\"$hosts\" state=drain reason='leaf07 reboot'", 0, r"=gpu\[28-31\] state=drain"),
        Step(
            'ibdoctor --expect before.json --routes && scontrol update nodename="$hosts" state=resume',
            0,
            r"=gpu\[28-31\] state=resume",
        ),
        pull_gpu07,
        Step(
            'ibdoctor --expect before.json --routes && scontrol update nodename="$hosts" state=resume',
            1,
            r"\A(?!.*resume).*node-missing.*gpu07",
        ),
    ],
    "A prolog check": [
        Step("#!/bin/sh", 1, r"nodename=gpu00 state=drain reason=.*port-down"),
        eight_rails,
        Step("ibdoctor --local", 0, r"Rails: mlx5_0[^\n]*mlx5_7"),
        Step("#!/bin/sh", 0, r"\A\Z"),
    ],
    "Counters from cron": [
        Step("/usr/local/bin/ibcollect --fabric", 0, r"\A\Z"),
        Step("/usr/local/bin/ibreach --learn", 0, r"\A\Z"),
        bad_cable,
        pull_gpu07,
        sample,
        Step("ibhistory --since 22:00", 0, r"leaf00[^\n]*500"),
        Step("ibdoctor --since 22:00", 1, BAD_CABLE),
        Step("ibhistory changes --since Tuesday", 0, r"gpu07[^\n]* went down"),
        Step("ibreach 10.1.0.7", 1, r"last seen .* on leaf01 port 4, and that port is now down"),
    ],
    "An alert when a cable is pulled": [
        Step(
            "cp /usr/local/share/fabric-diags/{prometheus,alerts}.yml /etc/prometheus/",
            0,
            r"alert: InfinibandLinkDown",
            written="alerts.yml",
        ),
    ],
    "Only what is new": [
        bad_cable,
        Step("ibdoctor --since 22:00 --json > yesterday.json", 1, r"link-errors-7503fc80ee", written="yesterday.json"),
        Step("ibdoctor --since 22:00 --ack link-errors-7503fc80ee --for 7d --reason 'cable ordered'", 0, r"set aside"),
        lambda site: site.fabric.plant(GPU07, 1, SymbolErrorCounter=77),
        sample,
        Step("ibdoctor --since 22:00 --new-since yesterday.json", 1, r"\A(?!.*\+500).*\+77[^\n]*gpu07"),
    ],
}
STEPS = {section: [step for step in steps if isinstance(step, Step)] for section, steps in SECTIONS.items()}


def check(step, run, text):
    assert run.status in ((0, 1) if step.status is None else (step.status,)), f"{step.command}\n{run.out}{run.err}"
    assert re.search(step.gives, text, re.S), f"{step.command}\n{text[:4000]}{run.err}"


@pytest.fixture(scope="module")
def as_user(tmp_path_factory):
    """A library that makes root's tools keep their files where a user's do, and not in this machine's /var/lib."""
    path = tmp_path_factory.mktemp("manual") / "as_user.so"
    source = f"unsigned geteuid(void) {{ return {os.geteuid() or 65534}; }}"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", path], input=source, text=True, check=True)
    return path


def test_every_command_is_run_or_has_a_reason():
    run = {(section, step.command) for section, steps in STEPS.items() for step in steps}
    assert run - set(MANUAL) == set(), "the manual no longer has these"
    others = {command for section, command in set(MANUAL) - run if section not in COVERED_ELSEWHERE}
    assert others == set(NOT_RUN), "give each new command a step in SECTIONS, or a reason in NOT_RUN"


def test_commands_are_found_wherever_they_stand():
    page = "## S\n\n| `a` | `b` |\n\nRun `c\n-x`, not `d` or `--e f`.\n\n```sh\n# g\nh | i  # j\n```\n\n"
    page += "```\n*/5 * * * * root k\noutput\n```\n"
    assert [name for _, name, _ in commands_in(page)] == ["a", "c -x", "h | i", "k"]


@pytest.mark.parametrize("section", [name for name, steps in STEPS.items() if not all(it.on_roce for it in steps)])
@pytest.mark.usefixtures("roce_runs")  # the guest works meanwhile
def test_on_infiniband(section, as_user):
    with Fabric(TREE) as fabric:
        site = Site(fabric, as_user)
        for step in SECTIONS[section]:
            if not isinstance(step, Step):
                step(site)
            elif not step.on_roce:
                text = MANUAL[section, step.command]
                run = site.watch(text, step.gives) if step.endless else site.run(text)
                check(step, run, (site.home / step.written).read_text("latin-1") if step.written else run.out)


@pytest.fixture(scope="module")
def roce_runs(guest):
    """The future run of each command for RoCE. A stopped rping holds a connection to port 7174."""
    setup = """printf '%s\\n' '192.0.2.1 gpu00' '192.0.2.2 gpu'{01..16} >>/etc/hosts
               rping -s -a 192.0.2.2 -p 7174 >&2 & echo $!
               until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
               rping -c -I 192.0.2.1 -a 192.0.2.2 -p 7174 >&2 & echo $!
               until [ "$(rdma resource show qp | grep -c 'RC state RTS')" = 2 ]; do sleep 0.1; done; kill -STOP $!"""
    commands = dict.fromkeys(step.command for steps in STEPS.values() for step in steps if step.on_roce)
    queue = ThreadPoolExecutor(1)
    started = queue.submit(guest.run, setup)
    yield {command: queue.submit(guest.run, ON_ROCE + command) for command in commands}
    pids = started.result().out.split()
    queue.shutdown(cancel_futures=True)
    guest.run("sed -i '/ gpu[0-9]*$/d' /etc/hosts; kill -KILL " + " ".join(pids)).ok()


@pytest.mark.parametrize("section", [name for name, steps in STEPS.items() if any(it.on_roce for it in steps)])
def test_on_roce(section, roce_runs):
    for step in STEPS[section]:
        if step.on_roce:
            run = roce_runs[step.command].result()
            check(step, run, run.out)


def test_the_demo_ends_as_the_readme_shows(fresh):
    def timeless(text):
        return re.sub(r"in [\d.]+ m?s of history|20\d\d-\S+ [\d:]+|-> node\d+", "", text)

    why, doctor = re.findall(r"^```\n(\$ .*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    tour = fresh.ours("tour", ROOT / "scripts", PATH=f"{BIN}:{fresh.env['PATH']}").ok().out
    assert timeless(why) in timeless(tour)
    assert timeless(tour[tour.rindex("\n$ ") + 1 : tour.rindex("Time: ")]) == timeless(doctor)


@pytest.mark.parametrize("page", ["README.md", "man/fabric-diags.7.in"])
def test_every_tool_is_named(page):
    assert {tool.stem for tool in BIN.iterdir()} - set(re.findall(r"\w+", (ROOT / page).read_text())) == set()


def test_the_overview_is_installed_and_every_page_leads_to_it(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True, capture_output=True)
    manuals = tmp_path / "share/man"
    page = execute(["man", "--warnings", "-E", "ascii", "-M", manuals, "7", "fabric-diags"], Path("/usr/bin")).ok()
    assert "SYMPTOMS" in page.out and page.err == ""
    for tool in BIN.iterdir():
        see_also = (manuals / f"man8/{tool.name}.8").read_text().partition(".SH SEE ALSO")[2]
        assert r"fabric\-diags (7)" in see_also and ".SH" not in see_also, tool.name
