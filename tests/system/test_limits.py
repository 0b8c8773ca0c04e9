"""A tool that runs out of threads or memory gives the right answer or a clear error."""
import itertools
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import Sysfs
from lab import BIN, execute

ADAPTERS = 8
STEP = 256 * 1024
NO_THREAD = "cannot start a thread"
# Only the processes of this test count toward the limit of a user that nobody else is.
USER = 1_000_000_000 + os.getpid()
FAILURE = {"ibaddr": 255, "ibstat": 255, "ibdoctor": 3, "ibnetdiscover": 255}

pytestmark = pytest.mark.skipif(
    b"libasan" in (BIN / "ibaddr").read_bytes(), reason="the sanitizer needs threads and address space of its own"
)


@pytest.fixture(scope="module")
def host():
    """A folder that any user can read, with the tools and the sysfs tree of a host with eight healthy adapters."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bin").mkdir()
        for tool in FAILURE:
            shutil.copy(BIN / tool, folder / "bin")
        for library in BIN.parent.glob("lib*/**/libdiag.so.1"):
            target = folder / library.relative_to(BIN.parent)
            target.parent.mkdir(parents=True)
            shutil.copy(library, target)

        for index in range(ADAPTERS):
            gid = f"fe80::2:c903:{index}:1"
            Sysfs(folder / "sys").port(f"mlx5_{index}", lid=hex(index + 2), gids__0=gid, counters__symbol_error=0)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def processes_of_user():
    listed = [path / "status" for path in Path("/proc").glob("[0-9]*")]
    return subprocess.run(["grep", "-ls", f"^Uid:.{USER}", *listed], capture_output=True).stdout.split()


def answer_of(run):
    """What must not depend on a limit."""
    return run.status, {key: run.json.get(key) for key in ("local_port", "gid", "devices", "findings", "errors")}


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become a user without other processes")
@pytest.mark.parametrize("command", ["ibaddr", "ibstat", "ibdoctor --local --window 1ms --skip umad-access"])
def test_every_limit_on_processes(host, command):
    def run(most):
        ids = f"--reuid={USER} --regid={USER} --clear-groups"
        line = f"prlimit --nproc={most} setpriv {ids} {host}/bin/{command} --sysfs-root {host}/sys --json"
        return execute(line, Path("/usr/bin"), cwd=host, env={"HOME": str(host)})

    right = answer_of(run(1000))
    assert right[0] == 0

    alone = run(1)
    assert alone.status == FAILURE[command.split()[0]] and NO_THREAD in alone.json["errors"][0]["message"]
    assert not alone.json.get("findings") and "gid" not in alone.json

    for most in range(2, 2 * ADAPTERS + 4):
        assert answer_of(run(most)) == right, most
        assert processes_of_user() == []


def least_address_space(tool):
    """To within a step. With less, the dynamic loader fails before the tool has begun."""
    too_little, enough = 16, 4096
    while enough - too_little > 1:
        middle = (too_little + enough) // 2
        if execute(f"{tool} --version", preexec_fn=limited(resource.RLIMIT_AS, middle * STEP)).status == 0:
            enough = middle
        else:
            too_little = middle
    return enough * STEP


def clear_error(run, tool):
    message = run.json["errors"][-1]["message"]
    assert run.status == FAILURE[tool] and message in run.err
    assert message == "out of memory" or NO_THREAD in message
    return message


def test_memory_runs_out_on_the_threads_that_read(sysfs):
    port = sysfs.port("mlx5_0")
    for name in ("fw_ver", "board_id", "node_desc"):
        (port.parents[1] / name).write_text("x" + " " * 1_000_000)
    command = f"ibstat --sysfs-root {sysfs.root} --json"

    messages = set()
    for most in itertools.count(least_address_space("ibstat") + STEP, STEP):
        run = execute(command, preexec_fn=limited(resource.RLIMIT_AS, most))
        if run.status == 0:
            break
        messages.add(clear_error(run, "ibstat"))
    assert "out of memory" in messages and run.out == execute(command).out


def test_memory_runs_out_in_a_sweep(fresh):
    # From above, and only a few times: the simulator's library needs memory too, and ibsim keeps the slot of a client
    # that ends at once. With small stacks, the threads fit where the sweep does not.
    failures = 0
    for most in itertools.count(least_address_space("ibnetdiscover") + 32 * STEP, -STEP // 2):
        run = fresh.ours(f"prlimit --as={most} --stack={STEP} {BIN}/ibnetdiscover --json", Path("/usr/bin"))
        if run.status == 0:
            assert len(run.json["nodes"]) == 52
            continue

        assert clear_error(run, "ibnetdiscover") == "out of memory"
        failures += 1
        if failures == 4:
            break


@pytest.mark.parametrize("tool", ["ibnetdiscover", "ibdoctor"])
def test_a_file_that_does_not_fit(tool):
    limit = limited(resource.RLIMIT_AS, least_address_space(tool) + (32 << 20))
    run = execute(f"{tool} --load-cache /dev/zero", preexec_fn=limit)
    assert (run.status, run.out) == (FAILURE[tool], "") and run.err.startswith(f"{tool}: out of memory. ")
