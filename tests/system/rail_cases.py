"""The scoreboard's rail-optimized fabrics, and those that only look like it."""
from case import Case, healthy, plants
from fabric_cases import saved
from shapes import rail_tree


def rails(chance, **fixed):
    """In each rack, up to half of the hosts have other names for their devices."""
    shape = {"racks": chance.randint(2, 4), "rails": chance.choice([2, 4, 8]), "hosts": chance.randint(8, 12)}
    shape |= fixed
    fabric = rail_tree(**shape, spines=4, storage=chance.choice([0, 1]))
    fabric.hosts = {}
    for node in fabric.nodes:
        if node.name.startswith("gpu"):
            fabric.hosts.setdefault(int(node.name.split()[0][3:]) - 1, []).append(node)
    fabric.per_rack, fabric.rails = shape["hosts"], shape["rails"]

    if chance.random() < 0.5:
        for number, adapters in fabric.hosts.items():
            if number % 2:
                rename(adapters, [f"ibp{200 - 17 * index}s0" for index in range(len(adapters))])
    return fabric


def rename(adapters, devices):
    for adapter, device in zip(adapters, devices):
        adapter.name = f"{adapter.name.split()[0]} {device}"


def exchange(fabric, one, other):
    first, second = one.cables[1], other.cables[1]
    fabric.join(one, 1, *second)
    fabric.join(other, 1, *first)


def two_racks(chance, fabric):
    """A rail, and a host in each of two racks."""
    racks = chance.sample(range(len(fabric.hosts) // fabric.per_rack), 2)
    hosts = [fabric.hosts[rack * fabric.per_rack + chance.randrange(1, fabric.per_rack - 1)] for rack in racks]
    return chance.randrange(fabric.rails), *hosts


@plants("rail-pattern")
def rails_exchanged(chance, directory):
    fabric = rails(chance)
    one, other = chance.sample(chance.choice(fabric.hosts)[: fabric.rails], 2)
    exchange(fabric, one, other)
    return Case("--load-cache " + saved(directory, fabric), place=one.name, others=(other.name,))


@plants("rail-pattern")
def racks_exchanged(chance, directory):
    fabric = rails(chance)
    rail, one, other = two_racks(chance, fabric)
    exchange(fabric, one[rail], other[rail])
    return Case("--load-cache " + saved(directory, fabric), place=one[rail].name, others=(other[rail].name,))


@plants("rail-pattern")
def plug_in_another_rack(chance, directory):
    fabric = rails(chance)
    rail, one, other = two_racks(chance, fabric)
    fabric.unplug(one[rail], 1)
    fabric.join(one[rail], 1, other[rail].cables[1][0], 60)
    return Case("--load-cache " + saved(directory, fabric), place=one[rail].name)


@healthy()
def rails_named_otherwise(chance, directory):
    """One host counts from another number, and one in another order."""
    fabric = rails(chance)
    shifted, shuffled = chance.sample(list(fabric.hosts.values()), 2)
    rename(shifted, [f"mlx5_{index + 1}" for index in range(9)])
    rename(shuffled, [f"ibs{slot}" for slot in chance.sample(range(20), 9)])
    return Case("--load-cache " + saved(directory, fabric))


@healthy()
def not_in_rails(chance, directory):
    """Each host has its adapters on its rack's leaves in any order."""
    fabric = rails(chance, racks=4)
    for adapters in fabric.hosts.values():
        for index in range(1, fabric.rails):
            exchange(fabric, adapters[index], adapters[chance.randint(0, index)])
    return Case("--load-cache " + saved(directory, fabric))
