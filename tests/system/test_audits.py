"""ibcacheedit, check_lft_balance, ibidsverify and ibfindnodesusing against the stock tools."""
import re
from pathlib import Path

import pytest

from lab import LAB, STOCK, Fabric, execute, fattree

LEAF, SPINE = "0x0002c90300a00000", "0x0002c90300b00000"
# The stock scripts run the stock tools, and keep a topology below /var/cache, so they get a /var/cache of their own.
PRIVATE_CACHE = 'mount -t tmpfs none /var/cache && PATH=/usr/sbin:$PATH LD_PRELOAD=$0 exec "$@"'
NO_TABLE = """
    def amend(request, answer, route):
        return bytearray() if request.attribute == 0x19 and request.route == bytes(route) else answer"""
WRONG_IDS = """
    def amend(request, answer, lids={}, port_guids={}):
        if request.attribute == 0x11 and answer:
            guid = port_guids.get(int.from_bytes(answer[76:84], "big"))
            if guid is not None:
                answer[84:92] = guid.to_bytes(8, "big")
        if request.attribute == 0x15 and request.route is not None and answer:
            lid, lmc = lids.get(tuple(request.route), (None, 0))
            if lid is not None:
                answer[80:82] = lid.to_bytes(2, "big")
                answer[98] |= lmc
        return answer"""


def script(fabric, command):
    words = ["unshare", "-rm", "sh", "-c", PRIVATE_CACHE, fabric.env["LD_PRELOAD"], *f"{STOCK}/{command}".split()]
    return fabric.ours(words, Path("/usr/bin"), LD_PRELOAD="")


def host(number):
    return 0x0002C90300100000 + 16 * number


def save(fabric):
    fabric.stock("ibnetdiscover --cache saved.cache").ok()
    (fabric.directory / "saved.tables").write_text(fabric.stock("dump_fts").ok().out)
    return "-l saved.tables -i saved.cache"


def sections(run):
    return sorted(re.findall(r"^.*Usage: .*\n(?:Port .*\n)*", run.ok().out, re.M))


def reroute(fabric, route, moves):
    """Sends every LID that leaves the switch at `route` by a port in `moves` out of another."""
    rows = re.findall(r"^0x(\w{4}) (\d+)", fabric.stock(f"ibroute -n -D {route}").ok().out, re.M)
    table = bytearray(b"\xff" * 64 * (int(rows[-1][0], 16) // 64 + 1))
    for lid, port in rows:
        table[int(lid, 16)] = moves.get(int(port), int(port))
    for block in range(len(table) // 64):
        fabric.send_set(f"{route} 0x19 {block} {table[64 * block :][:64].hex()}")


@pytest.mark.parametrize("lmc", [0, 1])
def test_balance(lmc):
    with Fabric(fattree(2, 8), FABRIC_SM_OPTIONS=f"--lmc {lmc}") as fabric:
        assert "pod00-leaf00" not in fabric.ours("check_lft_balance").ok().out
        reroute(fabric, "0,1", {6: 5})
        files = save(fabric)
        for flags in ("", "-v"):
            ours = fabric.ours(f"check_lft_balance {flags} {files}")
            assert sections(ours) == sections(script(fabric, f"check_lft_balance {flags} {files}"))
            assert ours.err == "" and not any(ours.wire.values())
            assert fabric.ours(f"check_lft_balance.pl -R {flags}").ok().out == ours.out
        assert len(sections(ours)) == 20
        assert f"Unbalanced Switch Port Usage: pod00-leaf00, {LEAF}\nPort 005: {14 << lmc}\nPort 006: 0\n" in ours.out
        switches = {each["guid"]: each for each in fabric.ours("check_lft_balance --json").json["switches"]}
        assert not switches[LEAF]["balanced"] and switches[LEAF]["ports"][0] == {"port": 5, "lids": 14 << lmc}


def test_balance_heuristics():
    """A spine of this tree has 8 routes on each link down, and 16 on each link up."""
    with Fabric(fattree(3, 16)) as fabric:
        reroute(fabric, "0,1,9", {10: 9, 11: 9})
        files = save(fabric)
        strict, lenient = (sections(fabric.ours(f"check_lft_balance {flag} {files}")) for flag in ("", "-e"))
        assert lenient == sections(script(fabric, f"check_lft_balance -e {files}"))
        assert any("pod00-spine00" in each for each in lenient) and len(lenient) < len(strict)


def test_balance_sees_what_stock_does_not():
    """Stock stops at port 36."""
    with Fabric(fattree(1, 40)) as fabric:
        reroute(fabric, "0,1", {40: 39})
        assert "Port 039: 38\nPort 040: 0\n" in fabric.ours("check_lft_balance").ok().out


def test_balance_is_not_claimed_without_tables(tree):
    files = save(tree)
    tables = (tree.directory / "saved.tables").read_text()
    (tree.directory / "one").write_text(tree.stock(f"ibroute -G {LEAF}").out)
    (tree.directory / "cut").write_text(tables[: tables.rindex("\n0x")])
    for arguments, status, words in (
        ("-l one -i saved.cache", 1, "the routes through 19 switches are unknown"),
        ("-l cut -i saved.cache", 255, "lacks its last line"),
        ("-l missing -i saved.cache", 255, "missing"),
        ("-i saved.cache", 2, "has no forwarding tables"),
        ("-l saved.tables", 2, "needs --load-cache"),
        (f"{files} stray", 2, "not expected"),
    ):
        run = tree.ours(f"check_lft_balance {arguments}")
        assert run.status == status and words in run.err, arguments
    with tree.firmware(NO_TABLE, route=[1]):
        run = tree.ours("check_lft_balance -t 50 --json")
    assert run.status == 1 and not run.json["complete"] and len(run.json["switches"]) == 19


def test_a_fabric_without_a_manager_passes_neither_check():
    with Fabric((LAB / "odd.topo").read_text(), FABRIC_SM="0") as fabric:
        balance = fabric.ours("check_lft_balance")
        assert balance.status == 1 and "no route to any host" in balance.err
        ours, stock = fabric.ours("ibidsverify"), script(fabric, "ibidsverify")
        assert ours.status == stock.status == 1
        assert sorted(ours.out.splitlines()) == sorted(stock.out.splitlines())
        assert {"switch", "ca", "router"} == set(re.findall(r"LID 0 found for (\w+)", ours.out))


def test_sound_ids(odd):
    for run in (odd.ours("ibidsverify -R"), odd.ours("ibidsverify.pl -C ibsim0 -P 1"), script(odd, "ibidsverify -R")):
        assert (run.status, run.out, run.err) == (0, "", "")
    document = odd.ours("ibidsverify --json").json
    assert (document["faults"], document["ports_checked"]) == ([], 6)


def test_duplicate_ids(fresh):
    lid, other_lid = fresh.lid(LEAF), fresh.lid(SPINE)
    with fresh.firmware(WRONG_IDS, lids={(1, 2): (lid, 0), (1, 3): (0, 0)}, port_guids={host(9): int(SPINE, 16)}):
        ours, stock = fresh.ours("ibidsverify"), script(fresh, "ibidsverify -R")
        faults = fresh.ours("ibidsverify --json").json["faults"]
    assert ours.status == stock.status == 1
    assert sorted(ours.out.splitlines()) == sorted(stock.out.splitlines())
    assert ours.out.splitlines() == [
        f"LID {lid} already defined for NodeGUID 0x2c90300a00000",
        f"LID 0 found for ca NodeGUID {host(2):#x}",
        f"PortGUID 0x2c90300b00000 already defined for LID {other_lid}",
    ]
    assert re.search("pod00-leaf00.* and .*node00001", ours.err)
    assert [fault["kind"] for fault in faults] == ["duplicate_lid", "zero_lid", "duplicate_port_guid"]
    assert (faults[0]["at"]["node_name"], faults[0]["other"]["node_guid"]) == ("node00001 mlx5_0", LEAF)


def test_a_port_guid_that_is_another_nodes(fresh):
    with fresh.firmware(WRONG_IDS, port_guids={host(9): host(3)}):
        run = fresh.ours("ibidsverify")
    assert (run.status, run.out) == (1, f"PortGUID {host(3):#x} is an invalid duplicate of a NodeGUID\n")


def test_duplicates_that_stock_misses(fresh):
    with fresh.firmware(WRONG_IDS, lids={(1, 2): (200, 2), (1, 3): (202, 0)}):
        assert fresh.ours("ibidsverify").out == f"LID 202 already defined for NodeGUID {host(1):#x}\n"
    lid = fresh.lid(host(9) + 1)
    with fresh.firmware(WRONG_IDS, port_guids={host(9): 0}):
        assert fresh.ours("ibidsverify").out == f"ca GUID 0x0 found with LID {lid}\n"
    fresh.console(f'Guid "H-{host(5):016x}" {host(9):#x}')
    run = fresh.ours("ibidsverify")
    assert run.status == 1 and f"NodeGUID {host(9):#x} already defined for LID" in run.out
    assert "the node behind" in run.err


def test_ids_are_not_called_sound_unless_all_were_seen(fresh):
    run = fresh.ours("ibidsverify", WIRE_NO_SMI=1)
    assert (run.status, run.out) == (1, "") and "a duplicate can be hidden" in run.err
    fresh.console(f'Error "H-{host(9):016x}"[1] 100')
    for command in ("ibidsverify", f"ibfindnodesusing {LEAF} 5", "check_lft_balance"):
        run = fresh.ours(f"{command} -t 50 --json")
        assert run.status == 1 and "pod00-leaf02" in run.json["errors"][0]["message"]


@pytest.fixture(scope="module")
def numbered():
    """Host names that end in their numbers, so that they make ranges."""
    with Fabric(fattree(2, 8).replace(" mlx5_0", "").replace("node00002", "login")) as fabric:
        yield fabric


@pytest.mark.parametrize("operands", [f"{LEAF} 5", f"-R {SPINE} 1", "2C90300B00000 6", f"-C ibsim0 -P 1 {LEAF} 2"])
def test_hosts_on_a_cable(numbered, tree, operands):
    for fabric in (numbered, tree):
        ours = fabric.ours(f"ibfindnodesusing {operands}").ok()
        assert ours.out == script(fabric, f"ibfindnodesusing {operands}").ok().out
        assert "node000" in ours.out and ours.err == ""


def test_hosts_on_odd_cables(odd):
    for operands in ("0x1000 3", "0x1000 5", "0x1000 7", "0x2000 2"):
        assert odd.ours(f"ibfindnodesusing {operands}").ok().out == script(odd, f"ibfindnodesusing {operands}").ok().out
    assert "has no link" in odd.ours("ibfindnodesusing 0x1000 7").err


def test_hosts_by_name_in_json_and_from_files(numbered):
    live = numbered.ours("ibfindnodesusing.pl pod00-spine00 1").ok()
    assert live.out.splitlines()[1] == " login node00000-00001 node00003"
    save(numbered)
    saved = numbered.ours(f"ibfindnodesusing --load-cache saved.cache --load-routes saved.tables {SPINE} 1").ok()
    assert saved.out == live.out and not any(saved.wire.values())
    document = numbered.ours(f"ibfindnodesusing --json {SPINE} 1").json
    assert [each["node_guid"] for each in document["outbound"]] == [f"{host(number):#018x}" for number in range(4)]
    assert document["peer"] == {"node_guid": LEAF, "node_name": "pod00-leaf00", "port": 5}
    assert len(document["inbound"]) == 7


def test_hosts_that_cannot_be_listed(tree):
    assert script(tree, "ibfindnodesusing 0x77 1").status == 1
    for operands, status, words in (
        ("0x77 1", 1, "no switch has GUID 0x0000000000000077"),
        ("node00001 1", 1, "is not a switch"),
        (f"{LEAF} 9", 1, "has no port 9"),
        (f"{LEAF} x", 1, "the port must be a number"),
        (LEAF, 2, "are needed"),
    ):
        run = tree.ours(f"ibfindnodesusing {operands}")
        assert (run.status, run.out) == (status, "") and words in run.err
    with tree.firmware(NO_TABLE, route=[1, 5]):
        run = tree.ours(f"ibfindnodesusing -t 50 --json {LEAF} 5")
    assert run.status == 1 and run.json["outbound"] and "inbound" not in run.json


def test_names_from_the_fabric_stay_text():
    with Fabric(fattree(2, 8).replace("node00001", "a\x1b[2Jb").replace("leaf00", "c\x1b[2Jd")) as fabric:
        for command in (f"ibfindnodesusing {SPINE} 1", "check_lft_balance -v"):
            run = fabric.ours(command).ok()
            assert "[2J" in run.out and "\x1b" not in run.out


@pytest.fixture
def cache(odd, tmp_path):
    odd.stock(f"ibnetdiscover --cache {tmp_path}/old").ok()
    return tmp_path / "old"


def listing(run, path):
    text = run(f"ibnetdiscover --load-cache {path}").ok().out
    # Stock's editor leaves the old port GUID in a node's NodeInfo, which these two places show.
    text = re.sub(r"(?m)^#.*|(?<=^switchguid=0x....)\(\w+\)", "", text)
    return sorted(text.strip().split("\n\n"))


@pytest.mark.parametrize(
    "edits, new",
    [
        ("--switchguid 0x1000:0x7000", "S-0000000000007000"),
        ("--ca 0x100:0x700", "H-0000000000000700"),
        ("--sysimgguid 0x1000:0x7000", "sysimgguid=0x7000"),
        ("--portguid 0x100:0x102:0x702", "[2](702)"),
        ("--portguid 0x2000:0x2000:0x7000", "S-0000000000007000"),
        ("--portguid 0x700:0x202:0x702 --caguid 512:0x700", '"H-0000000000000700"[2](702)'),
    ],
)
def test_editing_a_cache(odd, cache, edits, new):
    ours, stock = cache.with_name("ours"), cache.with_name("stock")
    assert odd.ours(f"ibcacheedit {edits} {cache} {ours}").ok().out == ""
    odd.stock(f"ibcacheedit {edits} {cache} {stock}").ok()
    for reader in (odd.stock, odd.ours):
        assert listing(reader, ours) == listing(reader, stock) != listing(reader, cache)
        assert new in "".join(listing(reader, ours))


def test_editing_in_place_and_back(odd, cache):
    edits = execute(f"ibcacheedit --json --caguid 0x100:0x700 --caguid 0x200:0x800 {cache} {cache}").ok().json["edits"]
    assert [(int(each["after"], 16), each["nodes_changed"]) for each in edits] == [(0x700, 1), (0x800, 1)]
    assert "H-0000000000000800" in odd.ours(f"ibnetdiscover --diff {cache}").out
    execute(f"ibcacheedit --caguid 0x700:0x100 --caguid 0x800:0x200 {cache} {cache}").ok()
    assert odd.ours(f"ibnetdiscover --diff {cache}").ok().out == ""


def test_a_failed_edit_leaves_the_files_alone(cache):
    target = cache.with_name("new")
    target.write_text("precious")
    cache.with_name("cut").write_bytes(cache.read_bytes()[:-20])
    for arguments, status, words in (
        ("--switchguid 0x1000:0x7000 --caguid 0x1:0x2 old new", 255, "no adapter has GUID 0x0000000000000001"),
        ("--switchguid 0x100:0x2 old new", 255, "no switch has GUID"),
        ("--sysimgguid 0x5:0x6 old new", 255, "no node has the system image GUID"),
        ("--portguid 0x100:0x202:0x9 old new", 255, "has no port with GUID"),
        ("--switchguid 0x1000:0x2000 old new", 255, "already in use"),
        ("--portguid 0x100:0x101:0x102 old new", 255, "already in use"),
        ("--caguid 0x100:0 old new", 255, "cannot have GUID 0"),
        ("--caguid 0x100 old new", 2, "takes OLD:NEW"),
        ("--caguid 0x100:zz old new", 2, "is not a GUID"),
        ("cut new", 255, "cut short"),
        ("new new", 255, "is not a cache"),
        ("old", 255, "two files are needed"),
        ("old missing/new", 255, "missing"),
    ):
        run = execute(f"ibcacheedit {arguments}", cwd=cache.parent)
        assert run.status == status and words in run.err, arguments
        assert target.read_text() == "precious"
    assert sorted(path.name for path in cache.parent.iterdir()) == ["cut", "new", "old"]
