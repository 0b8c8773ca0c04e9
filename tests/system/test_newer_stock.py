"""What rdma-core has gained since version 44. NEWER_STOCK may name a directory with its tools, to compare with."""
import os
import re
from pathlib import Path

import pytest

from lab import BUILD, execute

NEWER_STOCK = os.environ.get("NEWER_STOCK")
RECORDER = """
    def amend(request, answer, path):
        with open(path, "a") as log:
            print(request.mad_class, request.pkey_index, file=log)
        return answer"""


def speed2_lines(run):
    return re.findall(r"^(LinkSpeedExt\w+2):\.+(.*)$", run.ok().out, re.M)


def test_pkey_index_goes_on_everything_but_smps(odd, tmp_path):
    def indices(command, run=odd.ours):
        log = tmp_path / "requests"
        log.write_text("")
        with odd.firmware(RECORDER, path=str(log)):
            run(command).ok()
        return {tuple(map(int, line.split())) for line in log.read_text().splitlines()}

    assert {(3, 0), (4, 0)} <= indices("perfquery -G 0x1000 1")
    for command, classes in {"perfquery -Y 3 -G 0x1000 1": {3, 4}, "saquery --pkey-idx 3 NR 2": {3}}.items():
        assert {each for each in indices(command) if each[0] in (3, 4)} == {(each, 3) for each in classes}
    assert indices("ibqueryerrors -Y 3") == {(0x81, 0), (3, 3), (4, 3)}
    if NEWER_STOCK:
        assert (4, 3) in indices("perfquery -Y 3 2 1", lambda command: odd.ours(command, Path(NEWER_STOCK)))


def test_a_pkey_index_that_cannot_work(odd):
    assert odd.ours("perfquery -Y 0 2 1").ok().err == ""
    assert "has no P_Key at index 3" in odd.ours("perfquery -Y 3 2 1").err
    refused = odd.ours("perfquery -Y 65536 2 1")
    assert refused.status == 255 and "--pkey-idx must be a number from 0 to 65535" in refused.err
    assert odd.ours("ibstat -Y 1").ok().out == odd.ours("ibstat").out
    assert odd.ours("ibnetdiscover --p").ok().out == odd.ours("ibnetdiscover --ports").out


@pytest.mark.parametrize(
    "fields, texts",
    [
        ((1, 1, 1), ("212.5 Gbps", "212.5 Gbps", "212.5 Gbps")),
        ((0, 1, 0), ("No Extended Speed 2", "212.5 Gbps", "0")),
        ((2, 3, 7), ("undefined (2)", " undefined (3)", " undefined (7)")),
    ],
)
def test_the_second_extended_speeds(odd, fields, texts):
    names = ("Active", "Supported", "Enabled")
    active, supported, enabled = ((f"LinkSpeedExt{name}2", text) for name, text in zip(names, texts))
    with odd.firmware("xdr", **{name.lower(): value for name, value in zip(names, fields)}):
        for port in ("1 1", "2 7"):  # of an adapter, and of a switch
            assert speed2_lines(odd.ours(f"smpquery pi {port}")) == [active, supported, enabled]
            assert speed2_lines(odd.ours(f"ibportstate {port}")) == [supported, enabled, active]
            for command in (f"smpquery pi {port}", f"ibportstate {port}") if NEWER_STOCK else ():
                assert odd.ours(command).out == odd.ours(command, Path(NEWER_STOCK)).ok().out
        for record in (
            odd.ours("smpquery --json pi 1").json["fields"],
            odd.ours("ibportstate --json 1 1").json["port"],
        ):
            assert tuple(record[f"link_speed_ext_{name.lower()}2"] for name in names) == fields


def test_a_port_without_them_has_no_such_lines(odd):
    for command in ("smpquery pi 1 1", "smpquery pi 2 7", "ibportstate 1 1"):
        run = odd.ours(command)
        assert "LinkSpeedExtActive" in run.fields and speed2_lines(run) == []


@pytest.fixture
def ibstat(sysfs):
    """ibstat on two devices, of which the stand-in for libibverbs knows the first."""
    for device, number in (("mlx5_0", 1), ("mlx5_0", 2), ("mlx5_1", 1)):
        (sysfs.port(device, number).parents[1] / "node_guid").write_text("0002:c903:0000:0001\n")
    (sysfs.root / "class/infiniband_verbs/uverbs0").mkdir(parents=True)

    def run(arguments="", **settings):
        env = {**os.environ, "LD_PRELOAD": str(BUILD / "tests/libport_speed.so"), **settings}
        env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return execute(f"ibstat --sysfs-root {sysfs.root} {arguments}", env=env)

    return run


def test_the_effective_speed(ibstat, sysfs):
    text = ibstat().ok().out
    assert "\t\tRate: 200\n\t\tEffective speed: 162.5\n\t\tBase lid: 7\n" in text and text.count("Effective") == 1
    assert "\nEffective speed: 162.5\n" in ibstat("mlx5_0 1").ok().out
    ports = [port for device in ibstat("--json").json["devices"] for port in device["ports"]]
    assert [port.get("effective_speed_gbps") for port in ports] == [162.5, None, None]

    without = text.replace("\t\tEffective speed: 162.5\n", "")
    assert ibstat(LD_PRELOAD="").ok().out == without
    (sysfs.root / "class/infiniband/mlx5_0/node_guid").write_text("0002:c903:0000:0099\n")  # another machine's tree
    assert "Effective" not in ibstat().ok().out


def test_a_stuck_driver_costs_only_the_effective_speed(ibstat):
    run = ibstat(PORT_SPEED_STUCK="1")
    assert run.status == 255 and "mlx5_0: its driver does not answer" in run.err
    assert run.out.count("Rate: 200") == 3 and "Effective" not in run.out
