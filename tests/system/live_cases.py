"""The scoreboard's cases on ibsim with OpenSM. They share one fabric, so each must leave it as it was."""
import os
import socket

from case import Case, healthy, plants
from lab import fattree
from rerouting import await_links

HOSTS, LINK_ENDS = 32, 192
SWITCH_INFO = 0x12
IMPATIENT = "--window 1ms -t 100"  # for a fault that leaves requests without an answer


def topology():
    return fattree(2, 8)


def host_guid(number):
    return 0x0002C90300100000 + 16 * number


def host_name(number):
    return f"node{number:05}"


def host_key(number):
    return f"H-{host_guid(number):016x}"


def leaf_name(host):
    return f"pod{host // 16:02}-leaf{host // 4 % 4:02}"


def any_other_host(chance):
    """The tools and OpenSM run on host 0."""
    return chance.randrange(1, HOSTS)


def host_lid(fabric, number):
    return fabric.lid(hex(host_guid(number) + 1))


def clear_errors(fabric):
    fabric.ours("ibqueryerrors --clear-errors")


CABLE_FAULTS = {  # the check, and what differs at a host's end of its cable or at the host
    "uneven_light": (None, {"raw": (9, 6), "rx": [500, 900, 700, 1000]}, {}),
    "copper": (None, {"copper": True}, {}),
    "dim_lane": ("cable-light", {"rx": [900, 200, 900, 900]}, {}),
    "weak_laser": ("cable-light", {"tx": [90] * 4}, {}),
    "bit_errors": ("cable-ber", {"raw": (4, 5)}, {}),
    "hot_module": ("overheating", {"celsius": 81}, {}),
    "old_firmware": ("firmware-mismatch", {}, {"release": 900}),
}


def cable_fault(name, check, port, node):
    @plants(check, name)
    def make(chance, directory, fabric):
        host = chance.randrange(HOSTS)
        lid = host_lid(fabric, host)
        quirks = {"microwatts": chance.choice(["", "ignored", "refused"]), "busy": chance.random() < 0.3}

        with fabric.firmware("registers", ports={(lid, 1): port}, nodes={lid: node}, **quirks):
            yield Case("--window 1ms --cables --only optics", place=host_name(host), first_end=True)


for name, fault in CABLE_FAULTS.items():
    cable_fault(name, *fault)


@healthy()
def healthy_subnet(chance, directory, fabric):
    job = f"--hosts node000[00-{chance.randrange(1, HOSTS):02}]"
    yield Case("--window 1ms " + chance.choice(["", "--routes", job]))


@plants("link-errors")
def errors_grow(chance, directory, fabric):
    host = any_other_host(chance)
    counter = chance.choice(["SymbolErrorCounter", "PortRcvErrors", "LinkErrorRecoveryCounter"])
    with fabric.firmware("growing", counters=[(host_lid(fabric, host), 1, counter, chance.randint(1, 50))]):
        yield Case("--window 1ms", place=host_name(host), first_end=True)


@plants("counters-unreadable")
def agent_dead(chance, directory, fabric):
    host = any_other_host(chance)
    yield Case(IMPATIENT, place=host_name(host), environment={"WIRE_DEAD_PMA": host_lid(fabric, host)})


@plants("silent-node")
def host_hangs(chance, directory, fabric):
    host = any_other_host(chance)
    fabric.console(f'Error "{host_key(host)}"[1] 100')
    yield Case(IMPATIENT, place=host_name(host))

    fabric.console(f'Error "{host_key(host)}"[1] 0')
    clear_errors(fabric)


@plants("node-unreadable")
def switch_partly_silent(chance, directory, fabric):
    host = any_other_host(chance)
    with fabric.firmware("partly_silent", guid=0x0002C90300A00000 + 16 * (host // 4), attribute=SWITCH_INFO):
        yield Case(IMPATIENT, place=leaf_name(host))


@plants("duplicate-guid")
def guid_copied(chance, directory, fabric):
    one, other = chance.sample(range(1, HOSTS), 2)
    fabric.console(f'Guid "{host_key(one)}" {host_guid(other):#x}')
    yield Case(IMPATIENT, place=leaf_name(one), others=(leaf_name(other),))

    fabric.console(f'Guid "{host_key(one)}" {host_guid(one):#x}')


@plants("m-key")
def key_unknown(chance, directory, fabric):
    # One such host alone counts as a silent node unless the SA shows its protect bits, which ibsim's ports lack.
    hosts = chance.sample(range(1, HOSTS), chance.randint(2, 5))
    with fabric.firmware("keyed", by_guid={host_guid(host) + 1: chance.randrange(1, 2**64) for host in hosts}):
        yield Case(IMPATIENT, note=True)


@plants("adaptive-routing")
def switches_adapt(chance, directory, fabric):
    job = f"--hosts node00000,{host_name(any_other_host(chance))}"
    with fabric.firmware("adaptive", enabled=True):
        yield Case("--window 1ms " + chance.choice(["--routes", job]), note=True)


@plants("link-lost")
def cable_pulled(chance, directory, fabric):
    host = any_other_host(chance)
    collect = f"ibcollect --fabric --db {directory}/history.db"

    fabric.ours(collect).ok()
    fabric.console(f'Unlink "{host_key(host)}"')
    await_links(fabric, LINK_ENDS - 2)
    fabric.ours(collect).ok()
    yield Case(f"--window 1ms --db {directory}/history.db", place=leaf_name(host), port=host % 4 + 1)

    fabric.console(f'ReLink "{host_key(host)}"')
    await_links(fabric, LINK_ENDS)
    clear_errors(fabric)


def pulled_with_cause(name, check, codes, **expected):
    @plants(check, name)
    def make(chance, directory, fabric):
        host = any_other_host(chance)
        port = fabric.lid(hex(0x0002C90300A00000 + 16 * (host // 4))), host % 4 + 1
        fabric.console(f'Unlink "{host_key(host)}"')
        await_links(fabric, LINK_ENDS - 2)
        with fabric.firmware("registers", ports={port: {"last_down": chance.choice(codes)}}):
            yield Case("--window 1ms --cables --only optics", place=leaf_name(host), port=port[1], **expected)

        fabric.console(f'ReLink "{host_key(host)}"')
        await_links(fabric, LINK_ENDS)
        clear_errors(fabric)


pulled_with_cause("down_with_bad_signal", "link-down-cause", [2, 9, 25, 29, 47])
pulled_with_cause("down_with_no_fault", None, [0, 4, 23, 37])

TENANT = [0x7FFF, 0x8001]


def partition_fault(name, check, plant):
    """The four adapters of each leaf are one host here. `plant` gives the odd tables and what must be found."""

    @plants(check, name)
    def make(chance, directory, fabric):
        names = [f'{host_guid(number):#x} "gpu{number // 4} mlx5_{number % 4}"\n' for number in range(HOSTS)]
        (directory / "names").write_text("".join(names))
        first, leaf = 4 * chance.randrange(1, 6), lambda number: f"S-{0x0002C90300A00000 + 16 * (number // 4):016x}"

        def cable(number):
            return (host_key(number), 1), (leaf(number), number % 4 + 1)

        keys, expected = plant(chance, first, cable)
        with fabric.firmware("partitions", usual=TENANT, keys=keys):
            yield Case(f"--window 1ms --hosts gpu[1-5] --node-name-map {directory}/names", **expected)


def host_outside(chance, first, cable):
    table = chance.choice([[0x7FFF], [0x7FFF, 0x8002]])
    return {end: table for number in range(first, first + 4) for end in cable(number)}, {"place": f"gpu{first // 4}"}


def rail_outside(chance, first, cable):
    rail = chance.randrange(4)
    return dict.fromkeys(cable(first + rail), [0x7FFF]), {"place": f"gpu{first // 4} mlx5_{rail}"}


def switch_port_behind(chance, first, cable):
    rail = chance.randrange(4)
    table = chance.choice([[0x7FFF], [0x7FFF, 0x0001]])
    return {cable(first + rail)[1]: table}, {"place": f"gpu{first // 4} mlx5_{rail}"}


def partitions_by_design(chance, first, cable):
    """Each host's last port is for storage, and one host has virtual functions."""
    keys = {end: [0x7FFF, 0x0005] for number in range(3, HOSTS, 4) for end in cable(number)}
    keys[cable(first)[1]] = [0x7FFF, 0x8001, 0x8033]
    return keys, {}


partition_fault("host_outside", "pkey-unshared", host_outside)
partition_fault("rail_outside", "pkey-rails", rail_outside)
partition_fault("switch_port_behind", "pkey-switch-port", switch_port_behind)
partition_fault("partitions_by_design", None, partitions_by_design)


@plants("locked-memory")
def little_locked_memory(chance, directory, fabric):
    """It is live because ibdoctor minds its own limit only with the real /sys, which ibsim stands in for."""
    yield Case(
        f"--local --window 1ms --state {directory}/state",
        place=socket.gethostname(),
        note=os.geteuid() == 0,  # the limit does not bind root
        launcher=f"prlimit --memlock={1024 * chance.choice([16, 32, 64])}",
    )
