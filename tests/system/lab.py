"""Runs programs on this machine, on a simulated fabric, and in the RoCE guest.

Importing it hides this machine's own settings and state from every program that the process starts afterwards.
"""
import ctypes
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAB = ROOT / "tests/lab"
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
BIN = BUILD / "bin"
STOCK = Path("/usr/sbin")

# What our tools, the stock ones and OpenSM read without being told to.
SYSTEM_FOLDERS = ["/var/lib/fabric-diags", "/etc/fabric-diags", "/etc/infiniband-diags", "/etc/rdma", "/etc/opensm"]
SYSTEM_FOLDERS += ["/etc/ucx"]
NCCL_SETTINGS = "/etc/nccl.conf"
# The stock package installs these with comments only, and ibqueryerrors prints another line if its file is missing.
STOCK_SETTINGS = ["/etc/infiniband-diags/ibdiag.conf", "/etc/infiniband-diags/error_thresholds"]
USER_STATE = tempfile.TemporaryDirectory(prefix="lab-state-")
CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWUSER = 0x20000, 0x4000000, 0x10000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000


def system_call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def enter_namespace(kind):
    """An ordinary user needs a user namespace for it, and keeps the same IDs there."""
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        system_call("unshare", kind)
        return

    system_call("unshare", kind | CLONE_NEWUSER)
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        Path("/proc/self", name).write_text(text)


def holds_state(folder):
    """Whether it has any file, other than the stock package's as they were installed."""
    def is_untouched(path):
        return path in STOCK_SETTINGS and not re.search(rb"^\s*[^#\s]", Path(path).read_bytes(), re.M)

    try:
        return not all(is_untouched(os.path.join(folder, name)) for name in os.listdir(folder))
    except FileNotFoundError:
        return False
    except PermissionError:
        return True


def hide_system_state():
    """Covers each folder that holds state with an empty one, for this process and its children, the guest included."""
    folders = [folder for folder in SYSTEM_FOLDERS if holds_state(folder)]
    if not folders and not os.path.exists(NCCL_SETTINGS):
        return

    try:
        enter_namespace(CLONE_NEWNS)
        # Otherwise the mounts below would spread to the whole machine.
        system_call("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
        for folder in folders:
            system_call("mount", b"none", folder.encode(), b"tmpfs", ctypes.c_ulong(0), b"mode=755")
        if os.path.exists(NCCL_SETTINGS):
            system_call("mount", b"/dev/null", NCCL_SETTINGS.encode(), None, ctypes.c_ulong(MS_BIND), None)
    except OSError as error:
        raise RuntimeError(f"the tests need a mount namespace to hide {', '.join(folders)}") from error

    for path in map(Path, STOCK_SETTINGS):
        if str(path.parent) in folders:
            path.touch()


def hide_user_state():
    for name in [name for name in os.environ if name.startswith(("NCCL_", "UCX_")) or name == "NO_COLOR"]:
        del os.environ[name]

    # The tools prefer this to HOME, which stays as it is because the lab keeps its caches there.
    os.environ["XDG_STATE_HOME"] = USER_STATE.name
    os.environ["NCCL_CONF_FILE"] = "/dev/null"


hide_system_state()
hide_user_state()


@dataclass
class Run:
    status: int
    out: str
    err: str
    seconds: float = 0
    report: str = ""  # what the wire has written

    @property
    def wire(self):
        """The wire's counts, summed over all processes: MADs by class, Sets, timeouts, overruns."""
        counts = {}
        for name, value in re.findall(r"(\w+)=(\d+)", self.report):
            counts[name] = counts.get(name, 0) + int(value)
        assert counts.pop("ended", None) == counts.pop("began", 0), f"the wire's report is missing: {self.err}"
        return counts

    @property
    def json(self):
        document = json.loads(self.out)
        assert document["schema"] == 1 and document["complete"] == (not document["errors"])
        return document

    @property
    def fields(self):
        """The Name:....value lines."""
        return dict(re.findall(r"^([^#\n]+?):\.+(.*)$", self.out, re.M))

    def ok(self):
        assert self.status == 0, self.err
        return self


def words(command):
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


def execute(command, directory=BIN, **options):
    tool, *arguments = words(command)
    # Without either variable, a tool looks up the account's real home.
    if options.get("env") is not None and "HOME" not in options["env"]:
        options["env"] = {"XDG_STATE_HOME": USER_STATE.name, **options["env"]}

    start = time.monotonic()
    done = subprocess.run([str(directory / tool), *arguments], capture_output=True, timeout=600, **options)
    out, err = (text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr))
    return Run(done.returncode, out, err, seconds=time.monotonic() - start)


def fattree(*size):
    return subprocess.run([LAB / "fattree", *map(str, size)], capture_output=True, text=True, check=True).stdout


class Fabric:
    """ibsim and OpenSM on a topology, for as long as the with block lasts."""

    def __init__(self, topology, **settings):
        self.scratch = tempfile.TemporaryDirectory()
        self.directory = Path(self.scratch.name)
        (self.directory / "fabric.topo").write_text(topology, errors="surrogateescape")
        homes = {"HOME": str(Path.home()), "XDG_STATE_HOME": str(self.directory / "user-state")}
        self.holder = subprocess.Popen(
            [LAB / "with-fabric", "fabric.topo", "sh", "-c", "env -0; echo; exec cat"],
            cwd=self.directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": os.environ["PATH"], **homes, **settings},
        )
        announced = self.holder.stdout.readline().decode().rstrip("\0\n")
        assert announced, "the simulated fabric did not start"
        self.env = dict(entry.split("=", 1) for entry in announced.split("\0"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()
        self.scratch.cleanup()

    def ours(self, command, directory=BIN, **settings):
        report = self.directory / "wire-report"
        report.write_text("")
        env = {**self.env, "WIRE_REPORT": str(report), **{name: str(value) for name, value in settings.items()}}
        run = execute(command, directory, env=env, cwd=self.directory)
        run.err = re.sub(r"ibwarn: \[\d+\] sim_connect.*\n", "", run.err)
        run.report = report.read_text()
        return run

    def stock(self, command, **settings):
        return self.ours(command, STOCK, **settings)

    @contextmanager
    def firmware(self, program, **parameters):
        """Within the block, amend(request, answer, **parameters) has the last word on every answer to a tool.

        `program` defines it: source text, or the name of a file in tests/lab/firmwares. Parameters must be literals.
        """
        assert "WIRE_FIRMWARE" not in self.env, "one firmware at a time"
        source = (LAB / f"firmwares/{program}.py").read_text() if program.isidentifier() else textwrap.dedent(program)
        path = self.directory / "firmware"
        path.write_text(
            f"#!{sys.executable} -BS\nimport sys\nsys.path.insert(0, {str(LAB)!r})\nimport firmware\n{source}\n"
            f"firmware.serve(lambda request, answer: amend(request, answer, **{parameters!r}))\n"
        )
        path.chmod(0o755)
        self.env["WIRE_FIRMWARE"] = str(path)
        try:
            yield
        finally:
            del self.env["WIRE_FIRMWARE"]

    def on_terminal(self, command, **settings):
        """What one of our tools writes to a terminal."""
        return self.ours(["script", "-qec", f"{BIN}/{command}", "/dev/null"], Path("/usr/bin"), **settings).out

    def console(self, *commands):
        """Runs ibsim commands, and waits until they have taken effect."""
        log = Path(self.env["WIRE_SPOOL"]) / "ibsim.log"
        for command in commands:
            prompts = log.read_bytes().count(b"sim> ")
            Path(self.env["FABRIC_CONSOLE"]).write_text(command + "\n")
            wait_until(lambda: log.read_bytes().count(b"sim> ") > prompts, "ibsim to take " + command)

    def release(self, pid):
        """ibsim, unlike a kernel, must be told that a client has been killed."""
        log = Path(self.env["WIRE_SPOOL"]) / "ibsim.log"
        start = log.stat().st_size
        self.console("Attached", "Verbose")
        for slot in re.findall(rb"Client (\d+): pid %d " % pid, log.read_bytes()[start:]):
            self.console(f"X {int(slot)}")

    def plant(self, node, port, attribute="PortCounters", **counters):
        self.console(
            *(f'PerformanceSet "{node}"[{port}] {attribute}.{name}={value}' for name, value in counters.items())
        )

    def send_set(self, arguments, **settings):
        self.ours("send_set " + arguments, BUILD / "tests", **settings).ok()

    def lid(self, port_guid):
        return int(self.stock(f"ibaddr -L -G {port_guid}").ok().out.split()[2])


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting for " + what
        time.sleep(0.005)


class Guest:
    """One boot of the RoCE guest, which runs shell commands until the with block ends."""

    AGENT = """
        directory=$1; while [ "$directory" != / ]; do chmod o+rx "$directory"; directory=$(dirname "$directory"); done
        cd /run/out; export PATH=$1/bin:$1/tests:$PATH
        for ((n = 0;; n++)); do
          until [ -e job$n ]; do [ -e stop ] && exit; sleep 0.05; done
          (cd /run && bash out/job$n) >out$n 2>err$n; echo $? >pending; mv pending status$n
        done"""
    AS_USER = "setpriv --reuid=65534 --regid=65534 --clear-groups "
    # Two "hosts" in here share one IP stack, so the first mesh responder would answer for the other until that has
    # started. These silent sockets keep its address meanwhile. It prints the ID of their process.
    HOLD_MESH_PORTS = """perl -MIO::Socket::INET -e '
        @held = map { IO::Socket::INET->new(Proto => "udp", ReuseAddr => 1, LocalAddr => "$_:18525") or die } @ARGV;
        if ($child = fork) { print $child } else { close STDOUT; sleep }' 192.0.2.1 192.0.2.2"""

    def __init__(self, seconds=1500):
        self.scratch = tempfile.TemporaryDirectory()
        self.shared = Path(self.scratch.name)
        self.jobs = 0
        self.qemu = subprocess.Popen(
            [LAB / "rdma-guest", "bash", "-c", self.AGENT, "agent", BUILD],
            cwd="/",
            env={**os.environ, "RDMA_GUEST_OUT": self.shared, "RDMA_GUEST_TIMEOUT": str(seconds)},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        (self.shared / "stop").touch()
        self.qemu.wait()
        self.scratch.cleanup()

    def run(self, script):
        job, out, err, status = (self.shared / f"{name}{self.jobs}" for name in ("job", "out", "err", "status"))
        self.jobs += 1
        job.with_suffix(".new").write_text(script)
        job.with_suffix(".new").rename(job)
        wait_until(lambda: status.exists() or self.qemu.poll() is not None, "the guest to run " + script, 600)
        assert status.exists(), "the RoCE guest is not running"
        return Run(int(status.read_text()), out.read_text(), err.read_text())

    def rping(self, count=20):
        """RDMA traffic between rxe0 and rxe1."""
        self.run(
            f"""rping -s -a 192.0.2.2 -C {count} & server=$!
                     until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
                     rping -c -I 192.0.2.1 -a 192.0.2.2 -C {count} && wait $server && sleep 0.5"""
        ).ok()

    def kernel_counter(self, device, name):
        return int(self.run(f"cat /sys/class/infiniband/{device}/ports/1/hw_counters/{name}").ok().out)
