"""The scoreboard's fabrics: seeded, healthy or with one planted fault."""
from host_cases import Case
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


def uplink_missing(chance, directory):
    fabric = any_tree(chance)
    leaf = chance.choice(fabric.leaves)
    fabric.unplug(leaf, chance.randint(1, len(fabric.spines)))
    return Case("--load-cache " + saved(directory, fabric), "uplink-pattern", leaf.name)


def any_adapter(chance, fabric):
    return chance.choice([node for node in fabric.nodes if node.name.startswith("gpu")])


def link_slow(chance, directory):
    fabric = any_tree(chance)
    adapter = any_adapter(chance, fabric)
    fabric.join(adapter, 1, *adapter.cables[1][:2], chance.choice(["1xHDR", "4xEDR", "4xSDR"]))
    return Case("--load-cache " + saved(directory, fabric), "link-slow", adapter.name)


def adapter_missing(chance, directory):
    fabric = any_tree(chance, rails=chance.choice([2, 4]))
    adapter = any_adapter(chance, fabric)
    fabric.remove(adapter)
    return Case("--load-cache " + saved(directory, fabric), "host-adapters", adapter.name.split()[0])


def plane_lost(chance, directory):
    fabric = xdr_tree(chance.randint(2, 4), chance.randint(2, 5))
    adapter = any_adapter(chance, fabric)
    fabric.unplug(adapter, chance.randint(1, 4))
    return Case("--load-cache " + saved(directory, fabric), "plane-lost", adapter.name)


def cables_swapped(chance, directory):
    fabric = any_tree(chance)
    expected = saved(directory, fabric, "then")
    leaf = chance.choice(fabric.leaves)
    one, other = chance.sample(sorted(leaf.cables), 2)
    first, second = leaf.cables[one], leaf.cables[other]
    fabric.join(leaf, one, *second)
    fabric.join(leaf, other, *first)
    return Case(f"--load-cache {saved(directory, fabric)} --expect {expected}", "cable-swapped", leaf.name)


def planned(chance, directory, fabric):
    rows = [
        f"{node.name},{port},{peer.name},{far},HDR"
        for node in fabric.leaves
        for port, (peer, far, _) in node.cables.items()
    ]
    chance.shuffle(rows)
    (directory / "plan.csv").write_text("\n".join(["From,From port,To,To port,Speed", *rows]))
    return f" --expect {directory}/plan.csv"


def as_planned(chance, directory):
    fabric = any_tree(chance)
    return Case("--load-cache " + saved(directory, fabric) + planned(chance, directory, fabric))


def plan_fault(check, plant, also=()):
    def make(chance, directory):
        fabric = any_tree(chance, label=str)
        expected, leaf = planned(chance, directory, fabric), chance.choice(fabric.leaves)
        place = plant(fabric, leaf, chance.choice(sorted(leaf.cables))) or leaf.name
        return Case("--load-cache " + saved(directory, fabric) + expected, check, place, also)

    make.__name__ = check
    return make


def move_cable(fabric, leaf, port):
    far = leaf.cables.pop(port)
    fabric.join(leaf, 60, *far)


def rename(fabric, leaf, port):
    leaf.name = "spare7"


PLAN_FAULTS = [
    plan_fault("cable-moved", move_cable),
    plan_fault("cable-missing", lambda fabric, leaf, _: fabric.unplug(leaf, 1)),
    plan_fault("node-renamed", rename),
    plan_fault(
        "cable-rate",
        lambda fabric, leaf, port: fabric.join(leaf, port, *leaf.cables[port][:2], "4xEDR"),
        ("link-slow",),
    ),
]

HEALTHY_FABRICS = [healthy_fabric] * 3 + [as_planned]
FAULTY_FABRICS = [uplink_missing, link_slow, adapter_missing, plane_lost, cables_swapped, *PLAN_FAULTS]
