"""An installed tree, away from the checkout."""
import os
import re
import subprocess

import pytest

from lab import BIN, BUILD, ROOT, execute

TOOLS = sorted(path.name for path in BIN.iterdir())


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", directory)
    return directory


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_runs_and_its_manual_has_every_option(prefix, tool):
    assert f"{prefix}/" in output("ldd", prefix / "bin" / tool)
    manual = subprocess.run(
        ["man", "--warnings", "-E", "ascii", "-M", prefix / "share/man", tool],
        capture_output=True,
        text=True,
        env={**os.environ, "MANWIDTH": "2000"},
    )
    assert manual.stderr == ""
    options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", execute(f"{tool} --help", prefix / "bin").out, re.M)
    assert "--json" in options
    assert [option for option in options if option not in manual.stdout] == []


@pytest.mark.parametrize("tool", ["ibaddr", "perfquery", "smpquery", "saquery"])
def test_a_single_query_loads_no_library_that_it_does_not_need(tool):
    """Each would add to a start-up that is most of its time."""
    assert not re.search("microhttpd|gnutls|ncurses|ibverbs|libzip", output("ldd", BIN / tool))


def test_completion(prefix):
    script = f"""source {prefix}/share/bash-completion/completions/perfquery; complete -p perfquery >/dev/null || exit
                 COMP_LINE='perfquery --dg' COMP_POINT=14
                 _fabric_diags {prefix}/bin/perfquery; echo "${{COMPREPLY[@]}}" """
    assert output("bash", "-c", script) == "--dgid\n"


@pytest.mark.parametrize("finder", ["cmake", "pkg-config"])
def test_an_outside_program(prefix, sysfs, tmp_path, finder):
    source = ROOT / "tests/outside"
    if finder == "cmake":
        output("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        output("cmake", "--build", tmp_path)
    else:
        path = next(prefix.rglob("pkgconfig"))
        flags = output("pkg-config", "--cflags", "--libs", "libdiag", env={**os.environ, "PKG_CONFIG_PATH": str(path)})
        output("g++", source / "main.cpp", "-o", tmp_path / "outside", *flags.split())
    sysfs.port("mlx5_0", counters__port_xmit_data=1000)
    assert output(tmp_path / "outside", sysfs.root) == "mlx5_0 1 transmit_data_bytes 4000\n"
