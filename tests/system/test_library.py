"""The installed interface: the examples, built against an installed tree, and the calls that they leave out."""
import re

import pytest

from lab import BUILD, ROOT, Fabric, execute
from test_doctor import LEAF0, LEAF1, TREE, growing, host, warnings
from test_install import output

EXAMPLES = sorted(path.stem for path in (ROOT / "examples").glob("*.cpp"))
LEAF, NODE6 = "0x0002c90300a00000", "0x0002c90300100061"


@pytest.fixture(scope="module")
def examples():
    """Below the build directory, which the guest sees too."""
    directory = BUILD / "examples"
    output("cmake", "--install", BUILD, "--prefix", directory / "prefix")
    output("cmake", "-S", ROOT / "examples", "-B", directory, f"-DCMAKE_PREFIX_PATH={directory}/prefix")
    output("cmake", "--build", directory, "-j2")
    return directory


def api(fabric, arguments, **settings):
    return fabric.ours("api_user " + arguments, BUILD / "tests", **settings)


def counters(run):
    return {name: int(value) for name, value in map(str.split, run.ok().out.splitlines())}


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_runs_without_arguments_on_the_public_symbols(tree, examples, example):
    run = tree.ours(example, examples).ok()
    assert run.out and run.err == "" and run.wire["sets"] == 0
    assert set(re.findall(r"@(DIAG\S*)", output("nm", "-D", examples / example))) == {"DIAG_1"}


def test_the_programs_in_the_docs_are_whole(examples, fresh, tmp_path):
    programs = re.findall(r"```cpp\n(#include.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    library = next((examples / "prefix").rglob("libdiag.so")).parent
    for name, text in zip(("counters", "checks"), programs, strict=True):
        (tmp_path / "main.cpp").write_text(text)
        flags = [f"-I{examples}/prefix/include", f"-L{library}", f"-Wl,-rpath,{library}", "-ldiag"]
        output("g++", "-std=c++17", "-Wall", "-Werror", tmp_path / "main.cpp", "-o", tmp_path / name, *flags)

    assert "pod00-leaf00 symbol_error 0" in fresh.ours("counters", tmp_path).ok().out
    fresh.ours("checks", tmp_path).ok()
    with growing(fresh, (LEAF, 6, "SymbolErrorCounter", 3)):
        run = fresh.ours("checks", tmp_path)
    assert run.status == 1 and re.search(r"link-errors: .*\n  next: .*\n  at pod00-leaf00 port 6", run.out)


def test_one_short_program_reads_a_remote_port_and_on_roce_the_local_one(examples, fresh, guest):
    assert len((ROOT / "examples/read_counters.cpp").read_text().splitlines()) <= 20
    fresh.plant(LEAF0, 1, SymbolErrorCounter=11)
    fresh.plant(LEAF0, 6, SymbolErrorCounter=66)
    assert counters(fresh.ours("read_counters", examples))["symbol_error"] == 11
    assert counters(fresh.ours(f"read_counters {fresh.lid(LEAF)} 6", examples))["symbol_error"] == 66
    guest.rping()
    for user in ("", guest.AS_USER):
        local = counters(guest.run(f"{user} {examples}/read_counters"))
        assert local["transmit_packets"] == guest.kernel_counter("rxe0", "sent_pkts") > 0


def test_what_a_port_can_do(examples, tree, guest):
    assert tree.ours("list_ports", examples).ok().out == "ibsim0 1 infiniband fe80::2:c903:10:1 SMI GSI\n"
    assert tree.ours("list_ports", examples, WIRE_NO_SMI=1).ok().out.endswith(":1 GSI\n")
    assert guest.run(f"{examples}/list_ports").ok().out.splitlines()[1] == "rxe1 1 roce fe80::ff:fe00:2 GSI"
    refused = guest.run(f"{examples}/list_switches")
    assert refused.status == 1 and "no subnet" in refused.err
    assert guest.run("api_user resolve lid:1").out == "failed unsupported\n"


@pytest.mark.parametrize("no_smi", [0, 1])
def test_the_switches_are_those_of_stock(examples, tree, no_smi):
    stock = sorted(re.findall(r'(0x\w+) ports \d+ (".*")', tree.stock("ibswitches").ok().out))
    expected = "".join(f"{guid} {name} 8 cables\n" for guid, name in stock)
    assert len(stock) == 20 and tree.ours("list_switches", examples, WIRE_NO_SMI=no_smi).ok().out == expected
    assert tree.ours("list_switches fabric.topo", examples).ok().out == expected


def test_all_counters_with_a_dead_agent(examples, fresh):
    fresh.plant(LEAF1, 5, SymbolErrorCounter=55)
    run = fresh.ours("find_errors", examples, WIRE_DEAD_PMA=fresh.lid(NODE6)).ok()
    assert run.out == "node00006 mlx5_0 port 1: timeout\npod00-leaf01 port 5: 55\n192 ports\n"


@pytest.mark.parametrize("no_smi", [0, 1])
def test_addresses_as_stock(tree, no_smi):
    lid = tree.lid(NODE6)
    gid = tree.stock(f"ibaddr -g {lid}").ok().out.split()[1]
    for target in (f"lid:{lid}", f"guid:{NODE6}", f"gid:{gid}"):
        assert api(tree, "resolve " + target, WIRE_NO_SMI=no_smi).ok().out == f"{gid} {lid} 1\n"


def test_a_port_is_read_by_any_address(fresh):
    fresh.plant(host(6), 1, SymbolErrorCounter=6)
    fresh.plant(host(0), 1, SymbolErrorCounter=100)
    for target in (f"lid:{fresh.lid(NODE6)}", f"guid:{NODE6}", "route:0,1,5,2,3"):
        assert counters(api(fresh, "counters " + target))["symbol_error"] == 6
    assert counters(api(fresh, "counters local"))["symbol_error"] == 100


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("resolve lid:0", "bad_input"),
        ("resolve gid:x", "bad_input"),
        ("resolve route:0,x", "bad_input"),
        ("resolve guid:5", "not_found"),
        ("counters lid:4000 1", "timeout"),
        ("counters local 300", "not_found"),
    ],
)
def test_an_exception_tells_its_cause(tree, arguments, cause):
    assert api(tree, arguments).out == f"failed {cause}\n"


def test_a_batch_of_gets_as_stock(tree):
    lid = tree.lid(LEAF)
    batch = [
        f"lid:{lid} 1 0x15 3 0 -",
        "route:0,1 1 0x10 0 0 -",
        f"local 3 0x11 0 1 {lid:04x}",
        f"guid:{LEAF} 4 0x12 0 0 0003",
        f"lid:{lid} 1 0x15 99 0 -",
        "lid:4000 1 0x11 0 0 -",
        "route:0,1 4 0x12 0 0 -",
        f"lid:{lid} 1 0x11 0 0 {'00' * 65}",
    ]
    port, name, record, perf, *failed = (line.split() for line in api(tree, "get " + " ".join(batch)).out.splitlines())
    assert port == ["answer", "0", "".join(tree.stock(f"smpdump {lid} 0x15 3").ok().out.split())]
    assert bytes.fromhex(name[2]).rstrip(b"\0") == b"pod00-leaf00" and LEAF[2:] in record[2]
    assert perf[2].startswith("0003") and len(perf[2]) == 2 * 192
    assert [each[:2] for each in failed] == [["answer", "1c"], ["timeout", "0"], ["bad_input", "0"], ["bad_input", "0"]]


def test_congestion_control_and_vendor_classes_on_the_wire(tree):
    echo = "def amend(request, answer): return request.answer(64, request.mad[:72])"
    with tree.firmware(echo):
        lines = api(tree, "get lid:2 0x21 0x11 0 0 aabb lid:2 0x0a 0x17 0 0 aabb lid:2 1 0x11 0 0 -").out.splitlines()
    congestion, vendor, subnet = (bytes.fromhex(line.split()[2]) for line in lines)
    assert (congestion[2], congestion[64:66]) == (2, b"\xaa\xbb")
    assert vendor[:2] == b"\xaa\xbb" and subnet[24:32] == (0x1234).to_bytes(8, "big")


def test_a_saved_checkup_gives_the_findings_of_ibdoctor(examples, fresh):
    fresh.console(f'Guid "{host(5)}" 0x0002c90300100090')
    with growing(fresh, (LEAF1, 5, "SymbolErrorCounter", 3)):
        live = fresh.ours("check_health save kept.json", examples).ok()
        doctor = fresh.ours("ibdoctor --json --routes --window 1ms").json["findings"]
    assert execute(f"check_health load {fresh.directory}/kept.json", examples).ok().out == live.out
    assert [line.split(":")[0] for line in live.out.splitlines()[:-1]] == [each["id"] for each in doctor]
    (errors,) = (each["facts"] for each in doctor if each["check"] == "link-errors")
    assert (errors["counter"], errors["amount"], errors["limit"]) == ("symbol_error", 3, 1)


@pytest.mark.parametrize("form", ["json", "cache", "json of the first release"])
def test_a_saved_fabric_keeps_a_duplicate_guid(form):
    with Fabric(TREE) as fabric:
        fabric.console(f'Guid "{host(5)}" 0x0002c90300100090')
        fabric.ours("ibnetdiscover --cache saved" if form == "cache" else "ibnetdiscover --json saved").ok()
        saved = fabric.directory / "saved"
        if form == "cache":
            assert fabric.stock("ibnetdiscover --load-cache saved").ok().out.count("\nSwitch") == 20
        elif form != "json":
            saved.write_text(saved.read_text().replace('"gaps"', '"later"'))
        found = warnings(fabric.ours("ibdoctor --json --load-cache saved"))
    assert [each[0] for each in found] == ["duplicate-guid"]
