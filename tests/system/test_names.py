"""Names that every tool accepts, and tiers in fabrics as they are really cabled."""
import re

import pytest

from lab import execute
from shapes import director_tree, managed, rail_tree, xdr_tree
from test_doctor import warnings


@pytest.fixture
def on(tmp_path):
    def run(fabric, command):
        (tmp_path / "saved").write_text(fabric.text())
        return execute(f"{command} --load-cache {tmp_path}/saved")

    return run


def leaves_in(run):
    return re.findall(r"^SwitchName=(\S+) Nodes=(\S+)", run.ok().out, re.M)


@pytest.mark.parametrize("racks, rails, storage", [(2, 1, 1), (3, 2, 1), (2, 4, 2)])
def test_a_shared_storage_leaf_does_not_join_the_racks(on, racks, rails, storage):
    fabric = rail_tree(racks, rails, 3, 2, storage)
    assert sorted(hosts for _, hosts in leaves_in(on(fabric, "ibtopo slurm"))) == [
        f"gpu[{3 * rack + 1}-{3 * rack + 3}]" for rack in range(racks)
    ]
    assert warnings(on(fabric, "ibdoctor --json")) == []


@pytest.mark.parametrize("directors, racks, empty", [(3, 4, 1), (1, 4, 2), (2, 8, 3)])
def test_an_empty_line_board_is_no_tier(on, directors, racks, empty):
    fabric = director_tree(directors, racks, empty)
    assert warnings(on(fabric, "ibdoctor --json")) == []
    assert len(leaves_in(on(fabric, "ibtopo slurm"))) == racks


@pytest.mark.parametrize("racks, spines, hosts", [(2, 2, 1), (4, 2, 2), (6, 4, 1)])
def test_a_host_on_a_spine_makes_it_no_leaf(on, racks, spines, hosts):
    fabric = rail_tree(racks, 1, 6, spines, on_spines=hosts)
    assert warnings(on(fabric, "ibdoctor --json")) == []
    run = on(fabric, "ibtopo slurm")
    assert len([name for name, _ in leaves_in(run) if name.startswith("leaf")]) == racks
    assert re.search(r"^SwitchName=spine\d Switches=.*leaf", run.out, re.M) and "ufm1" in run.out


@pytest.mark.parametrize("leaves, hosts, planes", [(2, 2, 4), (3, 4, 4), (2, 2, 2)])
def test_a_chassis_stands_for_its_planes(on, leaves, hosts, planes):
    fabric = xdr_tree(leaves, hosts, planes=planes)
    assert warnings(on(fabric, "ibdoctor --json")) == []
    drained = on(fabric, "ibtopo drain leaf01 --json").ok().json
    assert (drained["cut_off_list"], drained["lose_a_rail"]) == (f"gpu[01-{hosts:02}]", [])
    fabric.unplug(fabric.nodes[-1], 2)
    assert [each[0] for each in warnings(on(fabric, "ibdoctor --json"))] == ["plane-lost"]


@pytest.mark.parametrize("label", [managed, "rack 7 {}".format, "MF0;{}:MQM9700/U1".format, lambda _: "Quantum"])
def test_a_name_that_slurm_gets_is_accepted_by_the_other_tools(on, label):
    fabric = rail_tree(2, 1, 3, 1, label=label)
    for name, hosts in leaves_in(on(fabric, "ibtopo slurm")):
        if name != "Quantum":  # which all switches share, so that it is ambiguous
            assert on(fabric, f"ibtopo drain {name} --json").ok().json["cut_off_list"] == hosts
            assert hosts.replace("[", "")[:4] in on(fabric, f"iblinkinfo --node {name}").ok().out


@pytest.mark.parametrize(
    "command, meant",
    [("ibtopo drain laef10", "leaf10"), ("ibtopo where gpu01", "gpu1"), ("iblinkinfo --node spin1", "spine1")],
)
def test_a_near_miss_gets_a_suggestion(on, command, meant):
    run = on(rail_tree(2, 1, 3, 1, label=managed), command)
    assert run.status != 0 and re.search(f"did you mean .*{meant}", run.err)


@pytest.mark.parametrize("tool", ["perfquery", "ibaddr", "smpquery nodeinfo"])
def test_a_name_in_place_of_a_lid_points_to_the_option(tree, tool):
    run = tree.ours(f"{tool} node00005")
    assert run.status != 0 and "--node" in run.err


@pytest.mark.parametrize(
    "name",
    [
        "MT4123 ConnectX6   Mellanox Technologies",
        "QLogic Infiniband HCA",
        "Intel(R) Omni-Path HFI",
        "mlx5_0",
        "NVIDIA BlueField-3",
        "Broadcom NetXtreme-C/E RoCE Driver HCA",
        "ALL mlx5_0",
        "all HCA-1",
        "-rf mlx5_0",
    ],
)
def test_a_factory_or_dangerous_name_is_no_host(on, name):
    fabric = rail_tree(2, 1, 2, 1)
    fabric.adapter(name, fabric.leaves[0])
    run = on(fabric, "ibtopo slurm --json").json
    assert [each["name"] for each in run["unidentified"]] == [name]
    assert on(fabric, "ibtopo drain leaf10 --json").json["cut_off_list"] == "gpu[1-2]"


def test_findings_give_each_place_its_figure(on):
    fabric = rail_tree(6, 2, 4, 2)
    for node in [node for node in fabric.nodes if re.fullmatch(r"gpu[1-4] mlx5_1", node.name)]:
        fabric.remove(node)
    text = on(fabric, "ibdoctor -v").out
    assert "4 hosts are short of ports on the fabric: each should have 2" in text
    assert len(re.findall(r'at "gpu\d".*: 1 of 2 ports', text)) == 4


def test_findings_come_before_tables_and_claim_no_more_than_is_known(fresh):
    fresh.plant("S-0002c90300a00000", 2, LinkDownedCounter=120)
    text = fresh.ours("ibdoctor --window 1ms --hosts node0000[1-5],node99").out
    assert text.index("node99 is not on the fabric") < text.index("counts of unknown age") < text.index("FROM")
    assert not re.search(r"\b0 links|harmless", text)
