"""Nothing that a release has offered is gone. tests/release/README.md says what is pinned, and how to add to it."""
import os
import re
import subprocess

import pytest

import offered
from lab import BUILD
from offered import PINS, pinned
from test_install import output


def assert_still_offered(name, lines):
    gone = sorted(pinned(name) - set(lines))
    assert not gone, f"{len(gone)} lines of {name}.txt no longer hold:\n" + "\n".join(gone)


@pytest.mark.parametrize("scenario", offered.SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_still_offered(scenario, tmp_path):
    assert_still_offered(scenario.__name__, scenario(tmp_path))


def test_still_offered_on_roce(guest):
    assert_still_offered("roce", offered.roce(guest))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The directories of today's headers and library."""
    prefix = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix / "include", next(prefix.rglob("libdiag.so.1")).parent


def build_user(path, headers, libraries):
    flags = ["-std=c++20", "-Wl,-z,now", f"-I{headers}", f"-L{libraries}"]
    output("g++", PINS / "user.cpp", "-o", path, *flags, "-ldiag")
    return path


@pytest.fixture(scope="module")
def old_program(tmp_path_factory):
    """user.cpp as built in the release's day: its headers, and a library with its symbols, which had no versions."""
    directory = tmp_path_factory.mktemp("old")
    data = {name for name in pinned("symbols") if name.startswith("_ZT")}
    functions = pinned("symbols") - data
    source = [f"void {name}(void) {{}}" for name in functions] + [f"char {name}[1];" for name in data]
    stand_in = ["-shared", "-fPIC", "-Wl,-soname,libdiag.so.1", "-o", directory / "libdiag.so"]
    output("gcc", "-xc", "-", *stand_in, input="\n".join(source))
    program = build_user(directory / "user", PINS / "include", directory)
    assert set(re.findall(r"U (\S*4diag\S*)", output("nm", "-D", program))) == functions
    return program


@pytest.fixture
def run_user(installed, sysfs):
    """What a build of user.cpp prints with today's library."""
    sysfs.port("mlx5_0", counters__port_xmit_data=1000, counters__link_downed=255, hw_counters__np_cnp_sent=4)
    sysfs.port("mlx5_1", 2, link_layer="Ethernet", state="1: DOWN", counters__symbol_error=3)

    def run(program):
        env = {**os.environ, "LD_LIBRARY_PATH": str(installed[1])}
        done = subprocess.run([program, sysfs.root], capture_output=True, text=True, env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


def test_a_program_built_for_the_release_runs(old_program, run_user):
    assert [line for line in run_user(old_program) if not line.startswith("layout")] == [
        "port mlx5_0 1 infiniband 1 2c90300000001 7",
        "counter transmit_data_bytes 4000 0 0",
        "counter link_downed 255 1 0",
        "counter np_cnp_sent 4 0 1",
        "port mlx5_1 2 roce 0 2c90300000002 0",
        "counter symbol_error 3 0 0",
        "exception 1",
    ]


def test_its_source_still_builds_and_the_types_keep_their_layout(old_program, installed, run_user, tmp_path):
    lines = run_user(build_user(tmp_path / "user", *installed))
    assert lines == run_user(old_program) and sum(line.startswith("layout") for line in lines) == 6
