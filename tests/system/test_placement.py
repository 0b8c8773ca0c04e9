"""The fabric's shape for schedulers: Slurm's YAML and blocks, and Kubernetes' labels and objects."""
import random
import re

import pytest
import yaml

from lab import Fabric, execute, fattree
from shapes import rail_tree

VALUE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"  # of a label, and also the name of an object


def ibtopo(folder, text, command):
    (folder / "now").write_text(text, errors="surrogateescape")
    return execute(f"ibtopo {command} --load-cache now", cwd=folder)


def labels(run):
    lines = [line.split() for line in run.out.splitlines() if not line.startswith("#")]
    assert all(line[:4] == ["kubectl", "label", "--overwrite", "node"] for line in lines)
    return {line[4]: dict(word.split("=") for word in line[5:]) for line in lines}


def without(text, name):
    """The fabric less the nodes whose names start so, and less those that then have no cable."""
    records = [each for each in text.split("\n\n") if not re.search(rf'^(Ca|Switch)\b.*# "{name}', each, re.M)]
    records = [re.sub(rf'^\[.*"{name}.*\n?', "", each, flags=re.M) for each in records]
    return "\n\n".join(each for each in records if "\n[" in each)


def test_the_yaml_has_the_tree_of_the_conf(tmp_path):
    (topology,) = yaml.safe_load(ibtopo(tmp_path, fattree(2, 8), "slurm --yaml").ok().out)
    assert list(topology) == ["topology", "cluster_default", "tree"] and topology["cluster_default"] is True

    lines = [
        f"SwitchName={it['switch']} " + (f"Nodes={it['nodes']}" if "nodes" in it else f"Switches={it['children']}")
        for it in topology["tree"]["switches"]
    ]
    assert lines == re.findall("^SwitchName.*", ibtopo(tmp_path, fattree(2, 8), "slurm").out, re.M) != []


@pytest.mark.parametrize("shape, sizes", [((2, 8), [4, 16, 32]), ((3, 8), [4, 16]), ((2, 6), [3])])
def test_blocks_come_in_both_forms(tmp_path, shape, sizes):
    (topology,) = yaml.safe_load(ibtopo(tmp_path, fattree(*shape), "slurm --blocks --yaml").ok().out)
    blocks = topology["block"]["blocks"]
    assert topology["block"]["block_sizes"] == sizes
    assert blocks[0] == {"block": "pod00-leaf00", "nodes": f"node[00000-{sizes[0] - 1:05}]"}

    lines = [f"BlockName={it['block']} Nodes={it['nodes']}" for it in blocks]
    conf = ibtopo(tmp_path, fattree(*shape), "slurm --blocks").out
    assert re.findall("^Block.*", conf, re.M) == lines + ["BlockSizes=" + ",".join(map(str, sizes))]


def test_labels_name_the_leaf_and_the_groups_above(tmp_path):
    found = labels(ibtopo(tmp_path, fattree(2, 8), "kubernetes").ok())
    assert len(found) == 32 and found["node00022"] == {
        "fabric-diags/tier-0": "pod01-leaf01",
        "fabric-diags/tier-1": "tier1-pod01-leaf00",
        "fabric-diags/tier-2": "tier2-pod00-leaf00",
    }

    own = "kubernetes --label-keys example.org/rack,pod --domain Example.org --hosts node00022"
    assert labels(ibtopo(tmp_path, fattree(2, 8), own).ok()) == {
        "node00022.example.org": {"example.org/rack": "pod01-leaf01", "pod": "tier1-pod01-leaf00"}
    }


@pytest.mark.parametrize("reader, version", [("kueue", "kueue.x-k8s.io/v1beta2"), ("kai", "kai.scheduler/v1alpha1")])
def test_a_topology_has_the_widest_level_first(tmp_path, reader, version):
    made = yaml.safe_load(ibtopo(tmp_path, fattree(2, 8), f"kubernetes --for {reader} --label-keys a/b,c").ok().out)
    assert (made["apiVersion"], made["kind"]) == (version, "Topology")
    assert [level["nodeLabel"] for level in made["spec"]["levels"]] == ["c", "a/b", "kubernetes.io/hostname"]


@pytest.mark.parametrize("seed", range(5))
def test_hyper_nodes_are_one_valid_tree_whatever_the_switches_are_called(tmp_path, seed):
    chance = random.Random(seed)
    odd = ["", "___", "Leaf_1", "leaf-1", "LEAF.1", "true", "1e3", "x" * 64, "é;$(id)`", "tier1-leaf-1", "-a-", "'{"]
    text = fattree(2, 8)
    for name in sorted(set(re.findall(r'"(pod\d+-\w+|core\S+)"', text))):
        text = text.replace(f'"{name}"', f'"{chance.choice(odd)}"')

    made = list(yaml.safe_load_all(ibtopo(tmp_path, text, "kubernetes --for volcano").ok().out))
    tiers = {each["metadata"]["name"]: each["spec"]["tier"] for each in made}
    assert len(tiers) == len(made) == 11 and all(re.fullmatch(VALUE, name) for name in tiers)

    specs = [each["spec"] for each in made]
    members = [(it["selector"]["exactMatch"]["name"], spec["tier"]) for spec in specs for it in spec["members"]]
    assert len(members) == len(dict(members)) == 32 + 10
    assert all(tiers.get(name, 0) == above - 1 for name, above in members)

    labelled = labels(ibtopo(tmp_path, text, "kubernetes")).values()
    assert {value for each in labelled for value in each.values()} == set(tiers)


def test_a_spine_that_is_down_changes_no_label(tmp_path):
    whole = ibtopo(tmp_path, fattree(2, 8), "kubernetes").out
    assert ibtopo(tmp_path, without(fattree(2, 8), "pod00-spine00"), "kubernetes").out == whole


@pytest.mark.parametrize("source", ["saved", "plan.csv", "plan.csv --expect saved"])
@pytest.mark.parametrize("down", ["gpu3 ", "gpu[0-3] ", "MF0;rack-leaf10"])
def test_what_is_down_keeps_its_place(tmp_path, source, down):
    text = rail_tree(2, 4, 4, 2, label=lambda name: f"MF0;rack-{name}:MQM8700/U1").text()
    (tmp_path / "saved").write_text(text)
    (tmp_path / "plan.csv").write_text(ibtopo(tmp_path, text, "plan").ok().out)
    whole = labels(ibtopo(tmp_path, text, "kubernetes"))

    assert labels(ibtopo(tmp_path, without(text, down), "kubernetes")) != whole
    assert labels(ibtopo(tmp_path, without(text, down), f"kubernetes --expect {source}").ok()) == whole


def test_a_host_that_was_moved_is_where_it_is_now(tmp_path):
    (tmp_path / "saved").write_text(fattree(2, 8))
    moved = without(fattree(2, 8), "node00001").replace("node00030", "node00001")
    found = labels(ibtopo(tmp_path, moved, "kubernetes --expect saved").ok())
    assert found["node00001"]["fabric-diags/tier-0"] == "pod01-leaf03" and "node00030" not in found


def test_the_history_knows_a_leaf_that_is_down_with_its_hosts():
    with Fabric(fattree(2, 8)) as fabric:
        fabric.ours("ibcollect --fabric --db history.db").ok()
        whole = fabric.ours("ibtopo kubernetes").ok()
        fabric.console('Unlink "S-0002c90300a00010"')
        assert len(labels(fabric.ours("ibtopo kubernetes"))) == 28

        run = fabric.ours("ibtopo kubernetes --db history.db").ok()
        assert labels(run) == labels(whole) and "kept in place: node[00004-00007]" in run.out
        assert "Nodes=node[00004-00007]" in fabric.ours("ibtopo slurm --db history.db").ok().out


@pytest.mark.parametrize(
    "command, status, words",
    [
        ("kubernetes --label-keys 'a b'", 2, "no label with the key"),
        ("kubernetes --label-keys a,a", 2, "two levels"),
        ("kubernetes --domain 'a;b'", 2, "no domain"),
        ("kubernetes --for yarn", 2, "--for takes"),
        ("kubernetes --yaml", 2, "--yaml"),
        ("slurm --hosts node00001,lost", 1, "lost: not on the fabric"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, command, status, words):
    run = ibtopo(tmp_path, fattree(1, 4), command)
    assert run.status == status and words in run.err
