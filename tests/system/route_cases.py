"""The scoreboard's saved fabrics with saved forwarding tables."""
from collections import Counter

from case import Case, healthy, plants
from fabric_cases import any_adapter, any_tree, saved
from shapes import Cabling


def lid_of(node):
    return node.lid + node.offset(1)


def distances_to(target):
    distances, queue = {target: 0}, [target]
    for node in queue:
        for peer, _, _ in node.cables.values():
            if peer.is_switch and peer not in distances:
                distances[peer] = distances[node] + 1
                queue.append(peer)
    return distances


def shortest_routes(fabric):
    """For each switch, its port to each node. As with minhop, that is the least used port on a shortest path."""
    tables, load = {node: {node: 0} for node in fabric.nodes if node.is_switch}, Counter()
    for target in fabric.nodes:
        distances = distances_to(target)
        for switch, table in tables.items():
            if switch is target:
                continue
            closer = [port for port, far in switch.cables.items() if distances.get(far[0]) == distances[switch] - 1]
            table[target] = min(closer, key=lambda port: load[switch, port])
            load[switch, table[target]] += not target.is_switch
    return tables


def routed(directory, fabric, tables):
    """Saves both, the tables as dump_fts -n prints them, and gives the options that load them."""
    lines, top = [], max(map(lid_of, fabric.nodes))
    for switch, table in tables.items():
        owner = f"Lid {switch.lid} guid {switch.guid:#018x} ({switch.name})"
        lines.append(f"Unicast lids [0x0-{top:#x}] of switch {owner}:")
        lines += [f"{lid_of(node):#06x} {table[node]:03}" for node in sorted(table, key=lid_of)]
        lines.append(f"{len(table)} valid lids dumped")

    (directory / "routes").write_text("\n".join(lines) + "\n")
    return f"--routes --load-cache {saved(directory, fabric)} --load-routes {directory}/routes"


def with_lanes(directory, fabric, level_of=lambda source, target: 0):
    """Saves the paths' service levels, and tables that give each level its own lane, as ibdiagnet does."""
    hosts = [node for node in fabric.nodes if not node.is_switch]
    levels = [f"{one.guid:#018x} {lid_of(other)} {level_of(one, other)}" for one in hosts for other in hosts]
    (directory / "psl").write_text("\n".join(levels) + "\n")

    turns = [(node, into, out) for node in fabric.nodes for into in node.cables for out in node.cables]
    tables = [f"{node.guid:#018x} {into} {out} {' 0x01 0x23 0x45 0x67' * 2}" for node, into, out in turns]
    (directory / "slvl").write_text("\n".join(tables) + "\n")
    return f" --load-routes {directory}/psl --load-routes {directory}/slvl"


def ring_of(switches, hosts_each=1):
    fabric = Cabling()
    fabric.ring = [fabric.switch(f"ring{number + 1}") for number in range(switches)]
    for number, switch in enumerate(fabric.ring):
        fabric.cable(switch, fabric.ring[number - 1])
    for number, switch in enumerate(fabric.ring * hosts_each):
        fabric.adapter(f"gpu{number + 1} mlx5_0", switch)
    return fabric


def plain_tree(chance, doubled=False):
    """It has no hosts on its spines, since shortest paths between those can make a real credit loop."""
    fabric = any_tree(chance, rails=chance.choice([1, 2]), on_spines=0, storage=0, spines=2)
    for leaf in fabric.leaves * doubled:
        for spine in fabric.spines:
            fabric.cable(leaf, spine)
    return fabric


def ports_to(switch, peer):
    return [port for port, far in switch.cables.items() if far[0] is peer]


@healthy()
def healthy_routes(chance, directory):
    fabric = plain_tree(chance, doubled=chance.random() < 0.5)
    return Case(routed(directory, fabric, shortest_routes(fabric)))


@plants("route-unreachable")
def route_missing(chance, directory):
    fabric = plain_tree(chance)
    tables, leaf = shortest_routes(fabric), chance.choice(fabric.leaves)
    del tables[leaf][any_adapter(chance, fabric)]
    return Case(routed(directory, fabric, tables), place=leaf.name)


@plants("route-loop")
def route_turns_back(chance, directory):
    fabric = plain_tree(chance)
    tables, target = shortest_routes(fabric), any_adapter(chance, fabric)
    leaf = chance.choice([leaf for leaf in fabric.leaves if not ports_to(leaf, target)])

    spine, back, _ = leaf.cables[tables[leaf][target]]
    tables[spine][target] = back
    return Case(routed(directory, fabric, tables), place=spine.name, port=back)


@plants("credit-loop")
def ring_of_switches(chance, directory):
    fabric = ring_of(chance.randint(5, 9), chance.randint(1, 4))
    first, *others = (switch.name for switch in fabric.ring)
    options = routed(directory, fabric, shortest_routes(fabric)) + with_lanes(directory, fabric)
    return Case(options, place=first, others=tuple(others))


@healthy()
def ring_with_a_lane_for_each_switch(chance, directory):
    fabric = ring_of(chance.randint(5, 8), chance.randint(1, 4))
    lanes = with_lanes(directory, fabric, lambda source, _: fabric.ring.index(source.cables[1][0]))
    return Case(routed(directory, fabric, shortest_routes(fabric)) + lanes)


@plants("route-imbalance")
def spine_left_out(chance, directory):
    fabric = plain_tree(chance)
    tables, (used, idle) = shortest_routes(fabric), chance.sample(fabric.spines, 2)
    for leaf in fabric.leaves:
        (busy,), (spare,) = ports_to(leaf, used), ports_to(leaf, idle)
        tables[leaf].update({node: busy for node, port in tables[leaf].items() if port == spare and node is not idle})
    return Case(routed(directory, fabric, tables), place=idle.name)


@plants("route-imbalance")
def parallel_link_idle(chance, directory):
    fabric = plain_tree(chance, doubled=True)
    tables, leaf = shortest_routes(fabric), chance.choice(fabric.leaves)

    busy, idle = chance.sample(ports_to(leaf, chance.choice(fabric.spines)), 2)
    tables[leaf] = {node: busy if port == idle else port for node, port in tables[leaf].items()}
    return Case(routed(directory, fabric, tables), place=leaf.name, port=busy, others=(leaf.name,))


@plants("host-missing")
def job_host_absent(chance, directory):
    fabric = plain_tree(chance)
    host = f"gpu{chance.randint(1, 12)}"
    for adapter in [node for node in fabric.nodes if node.name.split()[0] == host]:
        fabric.remove(adapter)
    return Case(routed(directory, fabric, shortest_routes(fabric)) + " --hosts gpu[1-12]", place=host)
