"""ibaddr, and ibnodes with its kin, on the simulated fabric."""
import pytest

from lab import Fabric, execute, fattree

LISTS = ["ibnodes", "ibhosts", "ibswitches", "ibrouters"]
BY_LID = [
    "",
    "-g",
    "-l",
    "-L",
    "-g -l",
    "-gL",
    "-l -L",
    "2",
    "-g 0x15",
    "21 0",
    "--gid 9",
    "-G 0x0002c90300100011",
    "-G",
    "-L -G 0x0002c90300a00040",
    "-G 0x0002c90300100010",
    "-s 1 -G 0x0002c90300100011",
    "999",
    "x",
    "1 2",
    "-D 0",
]
FAILING_IBADDR = ["-G 0x0002c90300100010", "999", "x", "1 2", "-D 0,2", "-C nope", "-q"]


def unordered(text):
    return sorted(text.splitlines())


@pytest.mark.parametrize("arguments", BY_LID + ["-D 0,1", "-D 0,1,2", "-g -D 0,1,", "-D 0,2", "-D 1", "-C nope", "-q"])
def test_ibaddr_as_stock(tree, arguments):
    ours, stock = tree.ours("ibaddr -t 200 " + arguments), tree.stock("ibaddr -t 200 " + arguments)
    assert (ours.status, ours.out) == (stock.status, "" if stock.status else stock.out)
    assert bool(stock.status) == (arguments in FAILING_IBADDR), stock.out


@pytest.mark.parametrize("arguments", BY_LID)
def test_ibaddr_without_smi(tree, arguments):
    ours, stock = tree.ours("ibaddr " + arguments, WIRE_NO_SMI=1), tree.stock("ibaddr -t 200 " + arguments)
    assert (ours.status, ours.out) == (stock.status, "" if stock.status else stock.out)
    assert bool(stock.status) == (arguments in FAILING_IBADDR), stock.out


def test_lid_0_is_this_port(tree):
    assert tree.ours("ibaddr -g 0").ok().out == tree.stock("ibaddr -g").out


def test_a_route_needs_smi(tree):
    run = tree.ours("ibaddr -D 0,1", WIRE_NO_SMI=1)
    assert run.status == 255 and "no subnet management interface" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-l",
        "-s",
        "-p",
        "ibsim0",
        "ibsim0 1",
        "ibsim0 2",
        "ibsim0 0",
        "-s ibsim0 1",
        "-p ibsim0 1",
        "-l ibsim0",
        "nope",
        "-l nope",
        "-l -p",
        "-s -p",
        "-C ibsim0",
    ],
)
def test_ibstat_as_stock(tree, arguments):
    ours, stock = tree.ours("ibstat " + arguments), tree.stock("ibstat " + arguments)
    assert (ours.status, ours.out) == (stock.status, stock.out)
    assert bool(stock.status) == (arguments in ("ibsim0 2", "ibsim0 0", "nope", "-l nope", "-C ibsim0")), stock.err


@pytest.mark.parametrize("tool", LISTS)
@pytest.mark.parametrize("which", ["tree", "odd"])
def test_lists_as_stock(request, which, tool):
    fabric = request.getfixturevalue(which)
    (fabric.directory / "saved").write_text(fabric.stock("ibnetdiscover").ok().out)
    expected = unordered(fabric.stock(tool).ok().out)
    assert bool(expected) == ((which, tool) != ("tree", "ibrouters"))
    live = fabric.ours(tool + " -C ibsim0 -P 1 -t 500 -y 1").ok()
    assert unordered(live.out) == expected
    assert fabric.ours(tool + " saved").ok().out == live.out
    from_sa = fabric.ours(tool, WIRE_NO_SMI=1).ok()
    assert from_sa.out == live.out and "subnet administrator" in from_sa.err


@pytest.mark.parametrize("arguments", ["-C nope", "-x", "-h"])
def test_list_failures_as_stock(tree, arguments):
    assert tree.ours("ibhosts " + arguments).status == tree.stock("ibhosts " + arguments).status == 255


def test_name_map(tree):
    (tree.directory / "map").write_text('0x0002c90300a00000 "rack 1"\n')
    assert '0x0002c90300a00000 ports 8 "rack 1" base' in tree.ours("ibswitches --node-name-map map").ok().out
    node = tree.ours("ibswitches --json --node-name-map map").json["nodes"][0]
    assert (node["name"], node["description"]) == ("rack 1", "pod00-leaf00")


def test_loss_changes_nothing(tree):
    assert tree.ours("ibnodes", WIRE_LOSS=5).ok().out == tree.ours("ibnodes").out


def test_a_silent_node_is_named_by_the_port_that_faces_it(fresh):
    fresh.console('Error "H-0002c90300100050"[1] 100')
    run = fresh.ours("ibhosts --json -t 200").ok()
    assert len(run.json["nodes"]) == 31
    assert [(error["node_name"], error["port"]) for error in run.json["errors"]] == [("pod00-leaf01", 2)]


def test_without_a_subnet_manager():
    with Fabric(fattree(1, 4), FABRIC_SM="0") as fabric:
        assert unordered(fabric.ours("ibnodes").ok().out) == unordered(fabric.stock("ibnodes").out)
        assert "subnet manager" in fabric.ours("perfquery 2 1").err


def test_hostile_descriptions_stay_text(tmp_path):
    description = 'a "b" \\ \x07\x1b]0;x # - '.ljust(64, "z")
    (tmp_path / "saved").write_text(f'Ca 1 "H-0000000000000001" # "{description}"\n')
    assert execute(["ibhosts", "--json", tmp_path / "saved"]).json["nodes"][0]["description"] == description
    assert execute(["ibhosts", tmp_path / "saved"]).out.rstrip("\n").replace("\t", "").isprintable()
