"""The tools on saved sysfs trees, and what all tools have in common."""
import os
import subprocess

import pytest

from lab import BIN, execute

TOOLS = sorted(path.name for path in BIN.iterdir())


def on(sysfs, command):
    return execute(f"{command} --sysfs-root {sysfs.root}")


def test_counters_without_umad(sysfs):
    sysfs.port(
        "mlx5_0",
        counters__port_xmit_data=1000,
        counters__symbol_error="N/A (no PMA)",
        counters__link_downed=255,
        hw_counters__lifespan=10,
        hw_counters__np_cnp_sent=4,
    )
    run = on(sysfs, "perfquery").ok()
    assert run.out.startswith("# Port counters: Lid 7 port 1 (source: sysfs counters of mlx5_0)\n")
    assert run.fields == {"PortSelect": "1", "LinkDownedCounter": "255", "PortXmitData": "1000"}
    assert on(sysfs, "perfquery 7 1").out == run.out
    assert on(sysfs, "perfquery --json").json["ports"] == [
        {
            "port": 1,
            "sum": False,
            "counters": {"link_downed": 255, "transmit_data_bytes": 4000},
            "saturated": ["link_downed"],
        }
    ]
    assert on(sysfs, "perfquery --hw").fields == {"np_cnp_sent": "4"}
    assert on(sysfs, "ibaddr").out == "GID fe80::2:c903:0:1 LID start 0x7 end 0x7\n"


@pytest.mark.parametrize(
    "command, words",
    [
        ("perfquery -R", "cannot be reset"),
        ("perfquery -r --source sysfs", "cannot be reset"),
        ("perfquery -E", "no PortRcvErrorDetails"),
        ("perfquery --source mad", "modprobe ib_umad"),
        ("perfquery 9 1", "modprobe ib_umad"),
        ("perfquery --source sysfs 9 1", "only the local port"),
        ("ibnodes", "modprobe ib_umad"),
        ("ibaddr 9", "modprobe ib_umad"),
        ("perfquery -C mlx5", "There are: mlx5_0"),
    ],
)
def test_what_cannot_be_done_is_said(sysfs, command, words):
    sysfs.port("mlx5_0", counters__symbol_error=1)
    run = on(sysfs, command)
    assert (run.status, run.out) == (255, "") and words in run.err


def test_a_saved_tree_never_sends_through_this_machines_port(tree, sysfs):
    sysfs.port("mlx5_0")
    (sysfs.root / "class/infiniband_mad/umad0").mkdir(parents=True)
    (sysfs.root / "class/infiniband_mad/umad0/ibdev").write_text("mlx5_0\n")
    (sysfs.root / "class/infiniband_mad/umad0/port").write_text("1\n")
    run = tree.ours(f"perfquery --sysfs-root {sysfs.root} 2 1")
    assert run.status == 255 and "saved sysfs tree" in run.err


def test_devices_with_little_to_say(sysfs):
    sysfs.port("efa_0", rate=None, gids__0=None, lid=None, hw_counters__tx_bytes=1000)
    sysfs.port("siw0", link_layer="Ethernet", rate="10 Gb/sec (4X)")
    (sysfs.root / "class/infiniband/siw0/node_type").write_text("4: RNIC\n")
    (sysfs.root / "class/infiniband/empty").mkdir()
    text = on(sysfs, "ibstat").ok().out
    assert "CA 'efa_0'" in text and "iWARP RNIC 'siw0'" in text and text.count("Rate:") == 1
    assert "rate:\t\t unknown" in on(sysfs, "ibstatus efa_0:1").ok().out
    port = on(sysfs, "ibstat --json siw0").json["devices"][0]["ports"][0]
    assert (port["rate_gbps"], port["width_lanes"], port["technology"]) == (10, 4, "iwarp") and "speed" not in port
    assert on(sysfs, "perfquery -C efa_0").fields["PortXmitData"] == "250"
    assert "no standard counters" in on(sysfs, "perfquery -C siw0").err


def test_a_down_port_has_no_rate_or_lid_in_json(sysfs):
    sysfs.port("mlx5_0", state="1: DOWN", phys_state="3: Disabled", rate="10 Gb/sec (4X SDR)")
    assert not {"lid", "rate_gbps", "speed"} & set(on(sysfs, "ibstatus --json").json["devices"][0]["ports"][0])
    assert "lid" not in on(sysfs, "ibaddr --json").json
    assert "Rate: 10\n" in on(sysfs, "ibstat").out


def test_a_stuck_device_hides_no_other(sysfs):
    sysfs.port("good")
    os.mkfifo(sysfs.port("bad", rate=None) / "rate")
    assert on(sysfs, "ibstat --exclude bad").ok().err == ""
    run = on(sysfs, "ibstat")
    assert run.status == 255 and "CA 'good'" in run.out and "bad: reading its sysfs files does not finish" in run.err


def test_the_command_line_overrides_the_configuration(sysfs, tmp_path):
    for device in ("a", "b"):
        sysfs.port(device, 1)
        sysfs.port(device, 2)
    (tmp_path / "conf").write_text("CA=b\nPort=2\n")

    def chosen(options):
        return tuple(on(sysfs, f"ibaddr --json {options}").json["local_port"].values())

    assert chosen("") == ("a", 1)
    assert chosen(f"-z {tmp_path}/conf") == ("b", 2)
    assert chosen(f"-z {tmp_path}/conf -C a -P 1") == ("a", 1)


@pytest.mark.parametrize("tool", ["perfquery", "ibaddr", "ibnodes", "ibstat", "ibstatus"])
def test_no_devices(sysfs, tool):
    run = on(sysfs, tool + " --json")
    assert run.status == (0 if tool == "ibstat" else 255)
    assert "No RDMA devices" in run.err and "lspci" in run.json["errors"][0]["hint"]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_malformed_command_line_is_answered_in_json(tool):
    run = execute(f"{tool} --json --no-such-option")
    assert run.status != 0 and run.json["errors"][0]["cause"] == "usage"


def test_output_that_cannot_be_written_is_a_failure(sysfs):
    sysfs.port("a")
    with open("/dev/full", "w") as full:
        done = subprocess.run([BIN / "ibstat", "--sysfs-root", sysfs.root], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 255 and b"standard output" in done.stderr
