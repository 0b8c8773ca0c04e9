"""Uplinks, the balance of routes, credit loops and service levels, with OpenSM's routing engines."""
import re
from pathlib import Path

import pytest

from lab import Fabric, execute, fattree
from route_cases import ring_of, routed, shortest_routes
from shapes import Cabling, write
from test_real_forms import alarms, doctor

ROUTES = "ibdoctor --json --routes --only routing --window 1ms -t 200"


def two_tiers(leaves, spines, hosts, cables=1):
    fabric = Cabling()
    fabric.spines = [fabric.switch(f"spine{number + 1}") for number in range(spines)]
    fabric.leaves = [fabric.switch(f"leaf{number + 1}") for number in range(leaves)]
    for index, leaf in enumerate(fabric.leaves):
        for spine in fabric.spines * cables:
            fabric.cable(leaf, spine)
        for number in range(hosts):
            fabric.adapter(f"node{index * hosts + number} mlx5_0", leaf)
    return fabric


def uplinks(folder, fabric):
    write(folder, {"now": fabric.text()})
    return doctor(f"--load-cache {folder}/now")


@pytest.mark.parametrize("spines, cables, hosts, left", [(4, 1, 4, 1), (1, 4, 4, 1), (2, 2, 8, 1), (4, 1, 4, 3)])
def test_a_leaf_short_of_uplinks_on_a_fabric_of_two(tmp_path, spines, cables, hosts, left):
    fabric = two_tiers(2, spines, hosts, cables)
    assert alarms(uplinks(tmp_path, fabric)) == []

    for port in range(left + 1, 5):
        fabric.unplug(fabric.leaves[1], port)
    assert alarms(uplinks(tmp_path, fabric)) == [("uplink-pattern", "leaf2")]


@pytest.mark.parametrize("leaves, cables, cut", [(32, 1, 13), (14, 1, 13), (16, 2, 13), (8, 1, 3)])
def test_uplinks_that_are_missing_at_one_spine_name_it(tmp_path, leaves, cables, cut):
    fabric = two_tiers(leaves, 4, 4 * cables, cables)
    for leaf in fabric.leaves[:cut]:
        fabric.unplug(leaf, 3)

    run = uplinks(tmp_path, fabric)
    assert alarms(run) == [("uplink-pattern", "spine3")] and f"{cut} of the {cut} missing uplinks" in run.out


def test_one_leaf_with_more_uplinks_does_not_shame_the_rest(tmp_path):
    fabric = two_tiers(6, 2, 8, 2)
    for spine in fabric.spines * 2:
        fabric.cable(fabric.leaves[0], spine)
    assert alarms(uplinks(tmp_path, fabric)) == []


@pytest.mark.parametrize("roots, cables", [(1, 1), (2, 2), (3, 1), (4, 1)])
def test_spines_that_are_no_roots_carry_nothing(tmp_path, roots, cables):
    cabling = two_tiers(6, 4, 8, cables)
    write(tmp_path, {"roots": "\n".join(f"{spine.guid:#018x}" for spine in cabling.spines[:roots])})
    with Fabric(cabling.text(), FABRIC_SM_OPTIONS=f"-R updn -a {tmp_path}/roots") as fabric:
        findings = fabric.ours(ROUTES).json["findings"]

    idle = [place[0]["name"] for each in findings for place in (each["place"], *each.get("other_places", []))]
    assert idle == [spine.name for spine in cabling.spines[roots:]] and len(findings) == (roots < 4)


@pytest.mark.parametrize("engine", ["minhop", "updn", "ftree", "dfsssp"])
def test_no_engine_is_blamed_on_a_whole_tree(engine):
    with Fabric(fattree(3, 8), FABRIC_SM_OPTIONS=f"-R {engine} -Q") as fabric:
        assert alarms(fabric.ours(ROUTES).ok()) == []


def save_lanes(fabric, cabling):
    """What the stock tools read from the fabric, in the files that ibdmchk takes."""
    levels, tables = [], []
    for node in cabling.nodes:
        if not node.is_switch:
            records = fabric.stock(f"saquery -p --slid {node.lid + 1}").ok().out
            paths = re.findall(r"dlid\.+(\d+).*?\bsl\.+(\w+)", records, re.S)
            levels += [f"{node.guid:#018x} {lid} {int(level, 0)}" for lid, level in paths]
        for out in node.cables if node.is_switch else []:
            page = fabric.stock(f"smpquery sl2vl {node.lid} {out}").ok().out
            for into, row in re.findall(r"in\s+(\d+), out\s+\d+: (.*)", page):
                lanes = "".join(f"{int(lane):x}" for lane in re.findall(r"\d+", row))
                tables.append(f"{node.guid:#018x} {into} {out} 0x" + " 0x".join(re.findall("..", lanes)))
    write(fabric.directory, {"psl": "\n".join(levels), "slvl": "\n".join(tables)})


@pytest.mark.parametrize(
    "engine, switches, has_loop", [("minhop", 6, True), ("minhop", 3, False), ("lash", 6, False), ("dfsssp", 7, False)]
)
def test_credit_loops_agree_with_ibdmchk(engine, switches, has_loop):
    cabling = ring_of(switches, 2)
    with Fabric(cabling.text(), FABRIC_SM_OPTIONS=f"-R {engine} -Q -D 0x43") as fabric:
        live = fabric.ours(ROUTES)
        save_lanes(fabric, cabling)
        dumps = Path(fabric.env["WIRE_SPOOL"])
        links, tables = dumps / "opensm-subnet.lst", dumps / "opensm.fdbs"

        files = f"-s {links} -f {tables} -m {dumps}/opensm.mcfdbs -c psl -d slvl"
        theirs = execute(f"stdbuf -oL ibdmchk {files}", Path("/usr/bin"), cwd=fabric.directory).out
        saved = f"ibdoctor --json --routes --only routing --load-cache {links} --load-routes {tables}"
        with_lanes = execute(saved + " --load-routes psl --load-routes slvl", cwd=fabric.directory)
        without = execute(saved)

    assert ("-E- credit loops in routing" if has_loop else "no credit loops found") in theirs
    for run in (live, with_lanes):
        assert [check for check, _ in alarms(run)] == ["credit-loop"] * has_loop
        assert "credit-loop" in run.json["checked"]
    assert alarms(without) == [] and ("credit-loop" in without.json["checked"]) == (switches == 3)
    assert live.wire["sets"] == 0


def test_a_cycle_of_unknown_lanes_is_a_note(tmp_path):
    cabling = ring_of(5)
    (note,) = doctor(routed(tmp_path, cabling, shortest_routes(cabling))).ok().json["findings"]
    assert note["check"] == "credit-loop" and ".psl" in note["next_step"]


NO_PATHS = """
    def amend(request, answer, log, refuse):
        if request.mad_class in (0x04, 0x0A):
            with open(log, "a") as file:
                print(request.lid, request.sl, file=file)
        is_for_a_path = (request.mad_class, request.attribute) == (3, 0x35)
        return request.answer(status=0x0100) if refuse and is_for_a_path else answer"""


def levels_used(fabric, command, refuse=True):
    log = fabric.directory / "levels"
    log.write_text("")
    with fabric.firmware(NO_PATHS, log=str(log), refuse=refuse):
        run = fabric.ours(command + " --json -t 200")
    return run, dict(map(int, line.split()) for line in log.read_text().splitlines())


@pytest.fixture
def lash():
    # The tools run on the first host, and lash gives the first switch's paths level 0.
    cabling = ring_of(8)
    cabling.nodes[8:] = cabling.nodes[12:] + cabling.nodes[8:12]
    with Fabric(cabling.text(), FABRIC_SM_OPTIONS="-R lash -Q") as fabric:
        yield fabric


SWEEPS = ["ibqueryerrors", "ibcollect --fabric", "ibdoctor --skip host --window 1ms"]


@pytest.mark.parametrize("command", [*SWEEPS, "ibcable"])
def test_without_paths_only_what_cannot_deadlock_is_asked(lash, command):
    run, used = levels_used(lash, command)
    assert not run.json["complete"] and "--skip-sl" in run.err and run.err.count("could deadlock") == 1

    _, everything = levels_used(lash, command + " --skip-sl")
    assert set(used) < set(everything) and set(everything.values()) == {0}
    assert len(used) == 6 or command == "ibcable"


@pytest.mark.parametrize("command", SWEEPS)
def test_without_paths_a_tree_is_swept_in_full(tree, command):
    run, used = levels_used(tree, command)
    assert run.json["complete"] and len(used) == 52


def test_without_paths_the_levels_last_known_are_used(lash):
    collect = f"ibcollect --fabric --db {lash.directory}/history.db"
    _, asked = levels_used(lash, collect, refuse=False)
    assert len(set(asked.values())) > 1

    # Levels that are older than an hour are asked for again.
    memory = lash.directory / "history.db.subnet"
    memory.write_bytes(re.sub(rb'"paths_since": ?"\d{4}', b'"paths_since":"2001', memory.read_bytes()))
    for _ in range(2):
        run, used = levels_used(lash, collect)
        assert run.json["complete"] and used == asked and "last known" in run.err
