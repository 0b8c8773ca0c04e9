"""Each tool's --help, and the completion that is made from it."""
import re
import subprocess

import pytest

from lab import BIN, ROOT, execute
from test_install import TOOLS

OPTION = re.compile(r"^  (?:-\w,|   ) (--[\w-]+)( \S+)?", re.M)
ABOUT_MADS = {"--config", "--verbose", "--debug"}
WITHOUT_EFFECT = {
    "check_lft_balance": {"--rediscover"},
    "dump_mfts": {"--Multicast", "--load-cache", "--load-routes"},
    "ibcacheedit": ABOUT_MADS | {"--sysfs-root", "--exclude", "--pkey-idx"},
    "ibfindnodesusing": {"--rediscover"},
    "ibidsverify": {"--rediscover"},
    "ibqueryerrors": {"--GNDN"},
    "ibstat": ABOUT_MADS | {"--pkey-idx"},
    "ibstatus": ABOUT_MADS,
    "ibtracert": {"--force"},
}
REFUSED = {
    "ibdev2netdev": {"--config", "--debug"},
    "ibhistory": ABOUT_MADS | {"--sysfs-root", "--exclude"},
    "ibmesh": ABOUT_MADS,
    "ibprobe": {"--verbose", "--debug"},
    "ibres": ABOUT_MADS,
}


@pytest.mark.parametrize("tool", REFUSED)
def test_a_tool_of_our_own_refuses_an_option_that_would_do_nothing(tool):
    for option in REFUSED[tool]:
        run = execute(f"{tool} {option} 1 --version")
        assert run.status == 2 and f"there is no option '{option}'" in run.err


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool not in REFUSED])
def test_help_leaves_out_the_options_without_effect_and_they_are_still_accepted(tool):
    text = execute(f"{tool} --help").out
    listed = dict(OPTION.findall(text))
    ignored = dict(OPTION.findall(execute(f"{tool} --help --verbose").out))
    ignored = {name: value for name, value in ignored.items() if name not in listed}
    assert set(ignored) == WITHOUT_EFFECT.get(tool.partition(".")[0], set())
    assert "does nothing" not in text and max(map(len, text.splitlines())) <= 100
    given = " ".join(name + " 1" * bool(value) for name, value in ignored.items())
    assert "fabric-diags" in execute(f"{tool} {given} --version").ok().out


@pytest.mark.parametrize("tool", ["ibstat", "ibstatus", "ibdev2netdev", "ibprobe", "ibaddr", "perfquery"])
def test_a_tool_lists_the_configuration_file_only_if_it_reads_it(tool, sysfs, tmp_path):
    sysfs.port("mlx5_0", counters__symbol_error=0)
    (tmp_path / "conf").write_text("CA=elsewhere0\n")
    plain, configured = (execute(f"{tool} --sysfs-root {sysfs.root} {more}") for more in ("", f"-z {tmp_path}/conf"))
    has_effect = (plain.status, plain.out, plain.err) != (configured.status, configured.out, configured.err)
    has_effect = has_effect and "there is no option" not in configured.err
    assert has_effect == ("--config" in execute(f"{tool} --help").out)


def completions(line):
    """What bash offers at the end of `line`."""
    script = """source "$1"; COMP_LINE=$2; COMP_POINT=${#2}; _fabric_diags "${2%% *}"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "bash", ROOT / "etc/completion.bash", f"{BIN}/{line}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.mark.parametrize(
    "line, offered",
    [
        ("perfquery --dg", "--dgid"),
        ("perfquery --source ", "mad sysfs"),
        ("ibstat --l", "--list_of_cas --lldp-listen --lldp-file"),
        ("ibstat --conf", ""),
        ("ibtopo ", "slurm plan drain where summary inventory partitions kubernetes"),
        ("ibtopo --load-cache ", ""),
        ("ibtopo --load-cache saved dr", "drain"),
        ("ibtopo drain ", ""),
        ("ibhistory --since 2h c", "congested cables changes"),
        ("ibres c", "cm_id cq ctx"),
        ("smpquery -D nodei", "NodeInfo"),
        ("smpquery -t 100 P", "PortInfo PI PortInfoExtended PIE PKeyTable PKeys"),
        ("saquery LF", "LFTRecord LFTR"),
        ("ibportstate 2 ", ""),
        ("ibportstate 2 1 d", "disable down"),
        ("ibportstate --node leaf 1 width 2 mk", "mkey mkeylease mkeyprot"),
        ("ibtop --sort s", "share"),
        ("ibdoctor --explain duplicate-", "duplicate-guid duplicate-lid"),
        ("ibdoctor --skip=m-key,duplicate-g", "m-key,duplicate-guid"),
        ("ibdoctor --severity duplicate-l", "duplicate-lid"),
        ("ibdoctor --severity m-key:", "note warning critical"),
    ],
)
def test_completion(line, offered):
    assert completions(line) == set(offered.split())


def test_completion_offers_every_check_and_family():
    checks = execute("ibdoctor --list-checks --json").json["checks"]
    assert completions("ibdoctor --only ") == {check[key] for check in checks for key in ("check", "family")}


@pytest.mark.parametrize(
    "line", ["perfquery -C ", "ibmesh --Ca ", "saquery --Ca=m", "ibtop --exclude ", "ibstat ", "ibstatus x ", "ibres m"]
)
def test_completion_offers_devices(line, sysfs):
    sysfs.port("mlx5_0")
    sysfs.port("mlx5_1")
    assert completions(line.replace(" ", f" --sysfs-root {sysfs.root} ", 1)) - {"mr"} == {"mlx5_0", "mlx5_1"}
