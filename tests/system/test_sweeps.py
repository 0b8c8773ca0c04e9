"""ibnetdiscover, iblinkinfo and ibqueryerrors against the stock tools, option by option."""
import re
import subprocess
from collections import Counter

import pytest

from lab import LAB, Fabric, execute, fattree

SWITCH, OTHER_SWITCH, HOST = "S-0000000000001000", "S-0000000000002000", "H-0000000000000200"
LEAF = "S-0002c90300a00000"


@pytest.fixture(scope="module")
def faulty():
    """Odd cabling and mixed speeds, with errors, and one link less than when before.cache was saved."""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        (fabric.directory / "names").write_text('0x0000000000001000 "top of rack"\n0x0000000000000200 "b"\n')
        (fabric.directory / "limits").write_text("SymbolErrorCounter=10\nPortRcvErrors=2\n")
        fabric.stock("ibnetdiscover --cache before.cache").ok()
        fabric.console(f'Unlink "{SWITCH}"[5]')
        fabric.plant(SWITCH, 3, SymbolErrorCounter=77, PortRcvSwitchRelayErrors=4, PortXmitWait=9)
        fabric.plant(SWITCH, 7, LinkDownedCounter=255)
        fabric.plant(OTHER_SWITCH, 2, SymbolErrorCounter=5, PortRcvErrors=3)
        fabric.plant(HOST, 2, PortXmitDiscards=12)
        yield fabric


def comparable(text):
    """Each line with the heading that it stands under, in no order, and without dates and traffic counts."""
    text = re.sub(r"(generated on|Total MADs used:).*", "", text)
    text = re.sub(r"(Data|Pkts) == \d+ \([\d.]+\w*\)", r"\1", text)
    text = re.sub(r"(Data|Pkts):\.+\d+", r"\1", text)
    text = re.sub(r"^DR path slid 0; dlid 0; 0[,\d]* -> (new|known) .*\n", "", text, flags=re.M)
    lines, heading = [], ""
    for line in text.splitlines():
        belongs = re.match(r"([<>] )?[\[ ]", line)
        heading = heading if belongs else line
        lines.append((heading if belongs else "", line))
    return sorted(lines)


def assert_as_stock(fabric, command, stock_command=None, status=0, empty=False):
    ours, stock = fabric.ours(command), fabric.stock(stock_command or command)
    our_lines, stock_lines = Counter(comparable(ours.out)), Counter(comparable(stock.out))
    assert our_lines == stock_lines, f"only ours: {our_lines - stock_lines}\nonly stock: {stock_lines - our_lines}"
    assert ours.status == stock.status == status, ours.err
    assert bool(ours.out) != empty
    assert ours.wire["sets"] == 0


@pytest.mark.parametrize(
    "options",
    ["", "-f", "-l", "-H", "-S", "-R", "-p", "-m", "-o 4", "--load-cache before.cache", "--node-name-map names"]
    + ["--ports --node-name-map names", "-S -p", "-s -l -g -H -S -R -p -C ibsim0 -P 1", "--diff before.cache"]
    + ["--diff before.cache --diffcheck ca,port", "--diff before.cache --diffcheck sw", "-t 500 --Switch"]
    + ["--diff before.cache --diffcheck sw,port"],
)
def test_ibnetdiscover(faulty, options):
    # Only a switch's ports have changed.
    assert_as_stock(faulty, "ibnetdiscover " + options, empty=options.endswith((" ca,port", " sw")))


@pytest.mark.parametrize(
    "options",
    ["", "-l", "-d", "-p", "-lp", "--line --switches-only", "--cas-only", "--node-name-map names", "-D 0,1"]
    + ["-D 0,1,3 -l", "--load-cache before.cache", "--diff before.cache", "--diff before.cache --diffcheck state"]
    + ["-d --filterdownports before.cache", "--load-cache before.cache -G 0x2000"],
)
def test_iblinkinfo(faulty, options):
    assert_as_stock(faulty, "iblinkinfo " + options)


@pytest.mark.parametrize(
    "options",
    ["", "-c", "-s SymbolErrorCounter,PortXmitWait", "-r", "--data", "--counters", "--switch", "--ca", "--router"]
    + ["--threshold-file limits", "--node-name-map names", "--skip-sl", "-D 0,1", "-R"]
    + ["--load-cache before.cache", "--verbose --details --suppress-common --data --report-port --switch --ca"],
)
def test_ibqueryerrors(faulty, options):
    finds_errors = options not in ("--counters", "--router")
    assert_as_stock(faulty, "ibqueryerrors " + options, status=int(finds_errors))


@pytest.mark.parametrize("command", ["perfquery -l -x -G 0x1000 1,2,3", "perfquery -E -G 0x1000 1"])
def test_what_exporters_run(faulty, command):
    assert_as_stock(faulty, command)


@pytest.mark.parametrize("command", ["ibnetdiscover", "ibnetdiscover -g", "iblinkinfo", "ibqueryerrors --counters"])
def test_a_tree(tree, command):
    assert_as_stock(tree, command)


def test_chassis(faulty):
    ours, stock = (set(run("ibnetdiscover -g").ok().out.splitlines()) for run in (faulty.ours, faulty.stock))
    assert "Chassis 1 (guid 0x1000)" in ours
    assert {line for line in ours ^ stock if "generated" not in line} == set()


def test_the_routes_shown_lead_to_those_nodes(faulty):
    routes = re.findall(r"dlid 0; (\S+) -> (?:new|known) .* \{(\w+)\}", faulty.ours("ibnetdiscover -s").ok().out)
    assert len(routes) >= 5
    for route, guid in routes:
        assert faulty.stock(f"smpquery -D nodeinfo {route}").fields["Guid"] == "0x" + guid


@pytest.mark.parametrize("tool, status", [("iblinkinfo", 0), ("ibqueryerrors -r", 1)])
def test_a_partial_scan_by_guid_equals_that_by_route(faulty, tool, status):
    assert_as_stock(faulty, f"{tool} -G 0x2000", f"{tool} -D 0,1,3", status)


def test_a_partial_scan_reads_only_its_surroundings(tree):
    run = tree.ours("iblinkinfo -G 0x0002c90300a00040 -a --json").ok()
    assert sorted(node["type"] for node in run.json["nodes"]) == ["ca"] * 4 + ["switch"] * 5
    assert run.wire["smp"] < tree.ours("iblinkinfo").wire["smp"] / 2


@pytest.mark.parametrize("tool", ["ibnetdiscover", "iblinkinfo"])
def test_stock_loads_our_cache(faulty, tool):
    faulty.ours("ibnetdiscover --cache ours.cache").ok()
    faulty.stock("ibnetdiscover --cache stock.cache").ok()
    loaded = [comparable(faulty.stock(f"{tool} --load-cache {who}.cache").ok().out) for who in ("ours", "stock")]
    assert loaded[0] == loaded[1]


@pytest.mark.parametrize("form", ["", "--json"])
def test_any_saved_form_reads_back(faulty, form):
    saved = faulty.directory / "saved"
    saved.write_text("$ ibnetdiscover\r\n" + faulty.ours("ibnetdiscover " + form).ok().out.replace("\n", "\r\n"))
    live = comparable(faulty.ours("ibnetdiscover").out)
    assert comparable(execute(f"ibnetdiscover --load-cache {saved}").ok().out) == live
    assert faulty.ours("ibnetdiscover --diff saved --diffcheck sw,ca,router,port,lid,nodedesc").ok().out == ""
    assert execute(f"ibnodes {saved}").out == faulty.ours("ibnodes").out


def test_ibsim_loads_our_output(tree):
    def cables(text):
        return re.findall(r"^(?:Switch|Ca|\[).*?#", text, re.M)

    text = tree.ours("ibnetdiscover").ok().out
    with Fabric(text) as copy:
        assert cables(copy.ours("ibnetdiscover").ok().out) == cables(text)


def test_dot(faulty):
    graph = faulty.ours("ibnetdiscover --dot").ok().out
    plain = subprocess.run(["dot", "-Tplain"], input=graph, text=True, capture_output=True, check=True).stdout
    assert (plain.count("\nnode "), plain.count("\nedge ")) == (5, 6)


def test_json_has_both_ends_and_saturation(faulty):
    ports = faulty.ours("ibqueryerrors --json -G 0x1000").json["ports"]
    by_number = {port.get("port"): port for port in ports}
    assert by_number[3]["counters"]["symbol_error"] == 77 and by_number[3]["peer"]["name"] == "sw2"
    assert by_number[7]["saturated"] == ["link_downed"]


@pytest.mark.parametrize("command", ["ibnetdiscover", "iblinkinfo -l", "ibqueryerrors -r"])
def test_without_smi(tree, command):
    run, usual = tree.ours(command, WIRE_NO_SMI=1), tree.ours(command)
    assert (run.status, comparable(run.out)) == (usual.status, comparable(usual.out))
    assert run.status in (0, 1) and "subnet administrator's view" in run.err


def test_clearing(fresh):
    fresh.plant(LEAF, 3, SymbolErrorCounter=77)
    assert "SymbolErrorCounter == 77" in fresh.ours("ibqueryerrors -K").out
    assert int(fresh.stock("perfquery -G 0x0002c90300a00000 5").fields["PortXmitPkts"]) < 200
    assert "SymbolErrorCounter == 77" in fresh.ours("ibqueryerrors -k").out
    assert " 0 bad nodes" in fresh.stock("ibqueryerrors").ok().out


def test_ten_silent_nodes_are_named_and_the_rest_reads_back(fresh):
    hosts = range(4, 14)
    fresh.console(*(f'Error "H-{0x0002C90300100000 + 16 * host:016x}"[1] 100' for host in hosts))
    run = fresh.ours("ibnetdiscover -t 200 --json --cache partial.cache").ok()
    assert len(run.json["nodes"]) == 42
    assert [(error["node_name"], error["port"]) for error in run.json["errors"]] == [
        (f"pod00-leaf{host // 4:02}", host % 4 + 1) for host in hosts
    ]
    (fresh.directory / "partial.json").write_text(run.out)
    (fresh.directory / "partial.txt").write_text(fresh.ours("ibnetdiscover -t 200").ok().out)
    for saved in ("partial.cache", "partial.json", "partial.txt"):
        assert len(fresh.ours(f"ibnodes {saved}").ok().out.splitlines()) == 42
    assert len(fresh.stock("ibnetdiscover -l --load-cache partial.cache").ok().out.splitlines()) == 42


def test_a_dead_agent_is_one_record(tree):
    run = tree.ours("ibqueryerrors --counters -t 200 --json", WIRE_DEAD_PMA=tree.lid("0x0002c90300a00010"))
    assert [error["node_name"] for error in run.json["errors"]] == ["pod00-leaf01"]
    assert len({port["node_guid"] for port in run.json["ports"]}) == 51


@pytest.mark.parametrize("wire", [{"WIRE_SERVICE_US": 20000}, {"WIRE_LOSS": 5}, {"WIRE_GARBLE": 2}, {"WIRE_QUEUE": 4}])
@pytest.mark.parametrize("command", ["ibnetdiscover", "ibqueryerrors --counters"])
def test_a_slow_or_lossy_fabric_is_read_in_full(tree, command, wire):
    run = tree.ours(command, **wire).ok()
    assert comparable(run.out) == comparable(tree.ours(command).out)
    assert run.err == "" and run.wire["overruns"] == 0


def test_no_subnet_manager():
    with Fabric(fattree(1, 4), FABRIC_SM="0") as fabric:
        assert_as_stock(fabric, "ibnetdiscover")
        assert_as_stock(fabric, "iblinkinfo")
        assert "subnet manager" in fabric.ours("ibqueryerrors").err


def test_two_hosts_and_no_switch():
    host = 'caguid=0x{0}00\nCa\t1 "H-0000000000000{0}00"\t\t# "host{0}"\n[1]\t"H-0000000000000{1}00"[1]\n\n'
    with Fabric(host.format(1, 2) + host.format(2, 1)) as fabric:
        assert_as_stock(fabric, "ibnetdiscover")
        assert len(fabric.ours("ibqueryerrors --counters --json").ok().json["ports"]) == 2


def test_progress_only_on_a_terminal(tree):
    slow = {"WIRE_SERVICE_US": 35000, "TERM": "xterm"}
    assert "MADs sent" in tree.on_terminal("ibnetdiscover", **slow)
    assert "MADs sent" not in tree.on_terminal("ibnetdiscover", NO_COLOR=1, **slow)
