"""Nothing that a release has offered is gone. tests/release/README.md says what is pinned, and how to add to it."""
import gzip
import re

import pytest

import offered
from kept import RELEASE, build_user
from lab import BUILD, LAB, Fabric, execute
from scenes import SWITCH
from test_install import output
from test_kept_files import READINGS

TOOLS = sorted(path.stem for path in offered.SCHEMAS.iterdir())
RELEASES = [1, 2]


@pytest.fixture(scope="module")
def facts(guest):
    return offered.offered(guest)


@pytest.mark.parametrize("tool", TOOLS)
def test_still_offered(facts, tool):
    pinned = offered.pinned(tool)
    gone = sorted(pinned - facts[tool] - offered.implied(facts[tool]))
    assert pinned and not gone, f"{len(gone)} lines of schemas/{tool}.txt no longer hold:\n" + "\n".join(gone)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The directories of today's headers and library."""
    prefix = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix / "include", next(prefix.rglob("libdiag.so.1")).parent


@pytest.fixture(scope="module")
def users(installed, tmp_path_factory):
    """A directory with each release's program, built against its own headers (thenN) and against today's (nowN)."""
    directory = tmp_path_factory.mktemp("users")
    for release in RELEASES:
        build_user(release, directory / f"then{release}", RELEASE / f"library-{release}/include", installed[1])
        build_user(release, directory / f"now{release}", *installed)
    return directory


def symbols_of(path, *options):
    return set(re.findall(r" (_Z\w*4diag2v1\w+)", output("nm", "-D", *options, path)))


@pytest.mark.parametrize("release", RELEASES)
def test_the_library_has_each_symbol_and_the_program_calls_each_function(installed, users, release):
    symbols = set((RELEASE / f"library-{release}/symbols.txt").read_text().split())
    assert symbols and symbols - symbols_of(installed[1] / "libdiag.so.1", "--defined-only") == set()

    functions = {name for name in symbols if not name.startswith("_ZT")}
    assert functions - symbols_of(users / f"then{release}", "--undefined-only") == set()


def test_the_first_releases_program_runs_and_its_types_keep_their_layout(users, sysfs):
    sysfs.port("mlx5_0", counters__port_xmit_data=1000, counters__link_downed=255, hw_counters__np_cnp_sent=4)
    sysfs.port("mlx5_1", 2, link_layer="Ethernet", state="1: DOWN", counters__symbol_error=3)
    then, now = (execute([name, sysfs.root], users).ok().out.splitlines() for name in ("then1", "now1"))

    assert now == then and sum(line.startswith("layout") for line in now) == 6
    assert [line for line in now if not line.startswith("layout")] == [
        "port mlx5_0 1 infiniband 1 2c90300000001 7",
        "counter transmit_data_bytes 4000 0 0",
        "counter link_downed 255 1 0",
        "counter np_cnp_sent 4 0 1",
        "port mlx5_1 2 roce 0 2c90300000002 0",
        "counter symbol_error 3 0 0",
        "exception 1",
    ]


def test_the_second_releases_types_keep_their_layout(users):
    then, now = (execute(f"{name} layouts", users).ok().out.splitlines() for name in ("then2", "now2"))
    assert now == then and len(now) == 19


def test_the_second_releases_program_runs(users):
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fabric.plant(SWITCH, 3, SymbolErrorCounter=33)
        assert fabric.ours("now2 fabric saved.json", users).ok().out.splitlines() == [
            "port infiniband",
            "carries 1 1",
            "fabric 5 0",
            "router one active 4 SDR sw2",
            "address fe80::301 1",
            "same 1",
            "one 33",
            "all 33",
            "get 0 router one",
            "checked 1",
            "failure not_found 1",
        ]


def test_a_kept_snapshot_gives_the_same_findings(users, tmp_path):
    """It stands here because only a program on the library can read one."""
    (tmp_path / "snapshot").write_bytes(gzip.decompress((RELEASE / "kept-2/snapshot.json.gz").read_bytes()))
    lines = execute(f"now2 check {tmp_path}/snapshot", users).ok().out.splitlines()

    # A new check may find more.
    now = [line for line in lines if line.startswith("gap ") or line.split()[1] in READINGS["checks"]]
    assert now and sorted(now) == sorted((RELEASE / "kept-2/snapshot.txt").read_text().splitlines())
