"""The scoreboard's fabrics: seeded, healthy or with one planted fault."""
import re

from case import Case, healthy, plants
from lab import execute
from shapes import director_tree, managed, rail_tree, xdr_tree


def any_tree(chance, **fixed):
    shape = {
        "racks": chance.randint(4, 6),
        "rails": chance.choice([1, 2, 4]),
        "hosts": chance.randint(4, 9),
        "spines": chance.choice([2, 3, 4]),
        "storage": chance.choice([0, 0, 1]),
        "on_spines": chance.randrange(3),
        "label": chance.choice([str, managed]),
    }
    return rail_tree(**{**shape, **fixed})


def saved(directory, fabric, name="now"):
    (directory / name).write_text(fabric.text())
    return f"{directory}/{name}"


@healthy(times=3)
def healthy_fabric(chance, directory):
    fabric = chance.choice(
        [
            any_tree(chance),
            any_tree(chance, racks=chance.randint(1, 3)),
            director_tree(chance.randint(1, 3), chance.choice([4, 6, 8]), chance.randrange(3), chance.randint(2, 6)),
            xdr_tree(chance.randint(2, 4), chance.randint(2, 5), chance.randint(1, 2)),
        ]
    )
    return Case("--load-cache " + saved(directory, fabric))


@plants("lid-missing")
def lid_missing(chance, directory):
    fabric = any_tree(chance, label=str)
    node = chance.choice([chance.choice(fabric.spines), chance.choice(fabric.leaves), any_adapter(chance, fabric)])
    text = re.sub(rf"lid {node.lid + node.offset(1)}\b", "lid 0", fabric.text())
    (directory / "now").write_text(text)
    return Case(f"--load-cache {directory}/now", place=node.name)


@plants("uplink-pattern")
def uplink_missing(chance, directory):
    fabric = any_tree(chance)
    leaf = chance.choice(fabric.leaves)
    fabric.unplug(leaf, chance.randint(1, len(fabric.spines)))
    return Case("--load-cache " + saved(directory, fabric), place=leaf.name)


def adapters(fabric):
    return [node for node in fabric.nodes if node.name.startswith("gpu")]


def any_adapter(chance, fabric):
    return chance.choice(adapters(fabric))


@plants("link-slow")
def link_slow(chance, directory):
    fabric = any_tree(chance)
    adapter = any_adapter(chance, fabric)
    fabric.join(adapter, 1, *adapter.cables[1][:2], chance.choice(["1xHDR", "4xEDR", "4xSDR"]))
    return Case("--load-cache " + saved(directory, fabric), place=adapter.name)


@plants("host-adapters")
def adapter_missing(chance, directory):
    fabric = any_tree(chance, rails=chance.choice([2, 4]))
    adapter = any_adapter(chance, fabric)
    fabric.remove(adapter)
    return Case("--load-cache " + saved(directory, fabric), place=adapter.name.split()[0])


@plants("plane-lost")
def plane_lost(chance, directory):
    fabric = xdr_tree(chance.randint(2, 4), chance.randint(2, 5))
    adapter = any_adapter(chance, fabric)
    fabric.unplug(adapter, chance.randint(1, 4))
    return Case("--load-cache " + saved(directory, fabric), place=adapter.name)


@plants("cable-swapped")
def cables_swapped(chance, directory):
    fabric = any_tree(chance)
    expected = saved(directory, fabric, "then")
    leaf = chance.choice(fabric.leaves)
    one, other = chance.sample(sorted(leaf.cables), 2)
    first, second = leaf.cables[one], leaf.cables[other]
    fabric.join(leaf, one, *second)
    fabric.join(leaf, other, *first)
    options = f"--load-cache {saved(directory, fabric)} --expect {expected}"
    return Case(options, place=leaf.name, port=one, others=(leaf.name,))


def planned(chance, directory, fabric):
    rows = [
        f"{node.name},{port},{peer.name},{far},HDR"
        for node in fabric.leaves
        for port, (peer, far, _) in node.cables.items()
    ]
    chance.shuffle(rows)
    (directory / "plan.csv").write_text("\n".join(["From,From port,To,To port,Speed", *rows]))
    return f" --expect {directory}/plan.csv"


@healthy()
def as_planned(chance, directory):
    fabric = any_tree(chance)
    return Case("--load-cache " + saved(directory, fabric) + planned(chance, directory, fabric))


def plan_fault(check, plant, also=()):
    @plants(check, name="plan " + check)
    def make(chance, directory):
        fabric = any_tree(chance, label=str)
        expected, leaf = planned(chance, directory, fabric), chance.choice(fabric.leaves)
        plant(fabric, leaf, chance.choice(sorted(leaf.cables)))
        return Case("--load-cache " + saved(directory, fabric) + expected, place=leaf.name, also=also)


def move_cable(fabric, leaf, port):
    far = leaf.cables.pop(port)
    fabric.join(leaf, 60, *far)


def rename(fabric, leaf, port):
    leaf.name = "spare7"


def slow_down(fabric, leaf, port):
    fabric.join(leaf, port, *leaf.cables[port][:2], "4xEDR")


plan_fault("cable-moved", move_cable)
plan_fault("cable-missing", lambda fabric, leaf, _: fabric.unplug(leaf, 1))
plan_fault("node-renamed", rename)
plan_fault("cable-rate", slow_down, also=("link-slow",))


@plants("plan-row")
def plan_mistyped(chance, directory):
    fabric = any_tree(chance)
    expected, leaf = planned(chance, directory, fabric), chance.choice(fabric.leaves)

    no_such_port = f"{leaf.name},{chance.randint(70, 99)},{fabric.spines[0].name},60,HDR"
    no_far_end = f"{leaf.name},{chance.randint(40, 60)},,,HDR"
    with open(directory / "plan.csv", "a") as plan:
        plan.write("\n" + chance.choice([no_such_port, no_far_end]))
    return Case("--load-cache " + saved(directory, fabric) + expected)


@plants("duplicate-lid")
def lid_taken_twice(chance, directory):
    fabric = any_tree(chance)
    one, other = chance.sample(adapters(fabric), 2)
    one.lid = other.lid
    return Case("--load-cache " + saved(directory, fabric), place=one.name, others=(other.name,))


@plants("node-names")
def adapter_unnamed(chance, directory):
    fabric = any_tree(chance)
    adapter = any_adapter(chance, fabric)
    adapter.name = chance.choice(["Mellanox Technologies", "localhost HCA-1", "ALL mlx5_0"])
    return Case("--load-cache " + saved(directory, fabric), place=adapter.name, note=True)


@plants("cable-stray")
def leaves_joined(chance, directory):
    fabric = any_tree(chance, rails=4)  # enough uplinks that one cable cannot be taken for the design
    one, other = chance.sample(fabric.leaves, 2)
    fabric.cable(one, other)
    return Case("--load-cache " + saved(directory, fabric), place=one.name, port=max(one.cables))


def changed(directory, fabric, before):
    return f"--load-cache {saved(directory, fabric)} --expect {before}"


@plants("node-missing")
def node_gone(chance, directory):
    fabric = any_tree(chance)
    before, adapter = saved(directory, fabric, "then"), any_adapter(chance, fabric)
    fabric.remove(adapter)
    return Case(changed(directory, fabric, before), place=adapter.name)


@plants("node-new")
def node_added(chance, directory):
    fabric = any_tree(chance)
    before = saved(directory, fabric, "then")
    adapter = fabric.adapter(f"login{chance.randint(1, 9)} mlx5_0", chance.choice(fabric.leaves))
    return Case(changed(directory, fabric, before), place=adapter.name)


@plants("node-replaced")
def node_replaced(chance, directory):
    fabric = any_tree(chance)
    before = saved(directory, fabric, "then")
    node = chance.choice([any_adapter(chance, fabric), chance.choice(fabric.leaves + fabric.spines)])
    node.guid = node.system = node.guid + 0x1000000
    return Case(changed(directory, fabric, before), place=node.name, note=True)


@plants("cable-new")
def cable_added(chance, directory):
    fabric = any_tree(chance)
    before, leaf = saved(directory, fabric, "then"), chance.choice(fabric.leaves)
    fabric.cable(leaf, chance.choice(fabric.spines))
    return Case(changed(directory, fabric, before), place=leaf.name, port=max(leaf.cables))


@plants("fabric-changed")
def lid_changed(chance, directory):
    fabric = any_tree(chance, label=str)
    execute(f"ibdoctor --load-cache {saved(directory, fabric, 'then')} --bundle {directory}/then.gz")

    adapter = any_adapter(chance, fabric)
    adapter.lid += 40_000
    return Case(f"--load-cache {saved(directory, fabric)} --expect {directory}/then.gz", place=adapter.name, note=True)
