"""The files of OpenSM, the stock tools and ibdiagnet as saved fabrics and routes, against the fabric that they show."""
import re
import resource
from pathlib import Path

import pytest

from lab import LAB, Fabric, execute, fattree, wait_until

DUMPS = ("opensm-subnet.lst", "opensm-lfts.dump", "opensm.fdbs")
LEAF = "0x0002c90300a00000"
LANE_GBPS = {"SDR": "2.5", "DDR": "5", "QDR": "10", "FDR10": "FDR10", "FDR": "14", "EDR": "25", "HDR": "50"}


def net_dump(nodes):
    """In ibdiagnet's layout, with the labels of a switch that has two ports in a cage."""

    def label(port):
        return f"1/{(port + 1) // 2}/{2 - port % 2}"

    lines = ["# Running timestamp : 2024-01-01 10:00:00 UTC +0000"]
    for node in (node for node in nodes if node["type"] == "switch"):
        lines.append(f'"{node["description"]}", Mellanox, {hex(int(node["guid"], 16))}, LID {node["lid"]}')
        lines.append("  # : IB# : Sta : PhysSta : MTU : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor Description")
        for port in node["ports"][1:]:
            row, peer = f"  {label(port['port'])} : {port['port']} : ", port.get("peer")
            if not peer:
                lines.append(row + "DOWN : POLL : N/A : N/A : N/A :  :  :  : ")
                continue
            far = label(peer["port"]) if peer["type"] == "switch" else peer["port"]
            rate = f"{port['width_lanes']}x : {LANE_GBPS[port['speed']]}"
            lines.append(
                row + f'ACT : LINK UP : 5 : {rate} : {peer["guid"]} : {far} : {peer["lid"]} : "{peer["name"]}"'
            )
    return "\n".join(lines) + "\n"


def with_files(topology, options=""):
    with Fabric(topology, FABRIC_SM_OPTIONS=f"-D 0x43 {options}") as fabric:
        spool = Path(fabric.env["WIRE_SPOOL"])
        wait_until(lambda: (spool / "opensm.mcfdbs").exists(), "OpenSM's dumps")  # it writes that one last
        files = {name: (spool / name).read_text() for name in DUMPS}
        files["ports"] = "[root@sm ~]# ibnetdiscover -p -s\n" + fabric.stock("ibnetdiscover -p -s").ok().out + "$ \n"
        files["text"] = fabric.stock("ibnetdiscover -s").ok().out
        files["fts"] = fabric.stock("dump_fts").ok().out
        saved = fabric.ours("ibnetdiscover --json").ok()
        files["json"], files["net_dump"] = saved.out, net_dump(saved.json["nodes"])
        for name, text in files.items():
            (fabric.directory / name).write_text(text)
        yield fabric


@pytest.fixture(scope="module")
def healthy():
    yield from with_files(fattree(2, 8), "-R updn")


@pytest.fixture(scope="module")
def mixed():
    yield from with_files((LAB / "odd.topo").read_text(), "--lmc 1")


def offline(fabric, command):
    """With no simulator and no device, so that any MAD would fail."""
    return execute(f"{command} --sysfs-root /nonexistent", cwd=fabric.directory)


def cables(run):
    return {
        (node["type"], node["description"], *(port[key] for key in ("guid", "port", "lid", "width_lanes", "speed")))
        + (port["peer"]["guid"], port["peer"]["port"])
        for node in run.ok().json["nodes"]
        for port in node["ports"]
        if "peer" in port
    }


def findings(run):
    return sorted((each["check"], each["severity"]) for each in run.json["findings"])


@pytest.mark.parametrize("file", ["opensm-subnet.lst", "ports", "net_dump", "text"])
def test_each_form_gives_the_live_fabric(healthy, mixed, file):
    for fabric in healthy, mixed:
        saved, live = offline(fabric, f"ibnetdiscover --json --load-cache {file}"), fabric.ours("ibnetdiscover --json")
        if file == "net_dump":  # it does not tell a router from an adapter
            live.out = live.out.replace('"router"', '"ca"')
        assert cables(saved) == cables(live) != set()
        assert len(saved.json["nodes"]) == len(live.json["nodes"])


@pytest.mark.parametrize("file", ["opensm-subnet.lst", "ports", "net_dump"])
def test_what_a_form_lacks_is_no_finding(healthy, mixed, file):
    run = offline(healthy, f"ibdoctor --json --load-cache {file} --load-routes fts --routes").ok()
    assert findings(run) == [] and "route-unreachable" in run.json["checked"]
    assert not {"link-degraded", "link-mtu"} & set(run.json["checked"])
    told, whole = (offline(mixed, f"ibdoctor --json --load-cache {name}") for name in (file, "text"))
    assert {check for check, _ in findings(told)} <= {check for check, _ in findings(whole)}


def test_a_slower_model_is_no_slow_link(healthy):
    def slowed(name, pattern, speed):
        text = (healthy.directory / name).read_text()
        host = re.search(r"^CA .* (0x\w+) 4x", (healthy.directory / "ports").read_text(), re.M)[1][2:].lstrip("0")
        lines = [re.sub(pattern, speed, line) if host in line else line for line in text.splitlines()]
        (healthy.directory / "slowed").write_text("\n".join(lines))
        return findings(offline(healthy, "ibdoctor --json --load-cache slowed"))

    assert slowed("ports", r"4x \w+", "4x QDR") == [("link-slow", "note")]
    assert slowed("opensm-subnet.lst", r"SPD=\S+", "SPD=10") == [("link-slow", "warning")]


def test_a_switch_that_hangs_off_a_leaf_is_no_small_pod(tmp_path):
    def pattern_of(cables):
        used = {}

        def end(node):
            used[node] = used.get(node, 0) + 1
            return f"{'CA' if node > 99 else 'SW'} {node} {used[node]} {node:#018x}", f"'n{node}'"

        ends = [(end(one), end(other)) for one, other in cables]
        lines = [f"{a} 4x HDR - {b} ( {m} - {n} )\n" for pair in ends for (a, m), (b, n) in (pair, pair[::-1])]
        (tmp_path / "ports").write_text("".join(lines))
        return ("uplink-pattern", "note") in findings(execute(f"ibdoctor --json --load-cache {tmp_path}/ports"))

    pod = [(leaf, other) for leaf in (1, 2, 3) for other in (11, 12, 100 + leaf)] + [(11, 21), (12, 21), (13, 21)]
    assert not pattern_of(pod + [(4, 13), (4, 104)])
    assert pattern_of(pod + [(4, 13), (4, 14), (14, 21), (4, 104)])


def test_a_link_in_init_is_found(healthy):
    for name, old, new in ("net_dump", ": ACT :", ": INI :"), ("opensm-subnet.lst", "LOG=ACT", "LOG=INI"):
        (healthy.directory / "init").write_text((healthy.directory / name).read_text().replace(old, new, 1))
        assert findings(offline(healthy, "ibdoctor --json --load-cache init")) == [("link-not-active", "warning")]


@pytest.mark.parametrize(
    "source",
    ["opensm-lfts.dump", "opensm.fdbs"] + [f"{who} {how}" for who in ("ours", "stock") for how in ("", "-n", "-a")],
)
def test_each_form_gives_the_live_tables(healthy, mixed, source):
    for fabric in healthy, mixed:
        file = source
        if source not in DUMPS:
            who, _, how = source.partition(" ")
            file = "tables"
            (fabric.directory / file).write_text(getattr(fabric, who)(f"dump_fts {how}").ok().out)
        saved = offline(fabric, f"dump_fts --load-cache json --load-routes {file}").ok()
        assert (saved.out, saved.err) == (fabric.ours("dump_fts").ok().out, "")


@pytest.mark.parametrize(
    "command",
    [
        "dump_lfts -a",
        "dump_fts -n 3 9",
        "dump_fts --json",
        "ibroute -G 0x1000",
        "ibroute -a -D 0,1,3",
        "ibroute --node sw2 --json 4 9",
        "ibtracert -G 0x102 0x202",
        "ibtracert -G 0x1000 0x301 --json",
        "ibtracert -n -G 0x202 0x2000",
        "ibtracert -G 0x101 0x101",
        "ibtracert --node sw2",
    ],
)
def test_a_capture_answers_as_the_fabric_does(mixed, command):
    saved = offline(mixed, f"{command} --load-cache json --load-routes fts").ok()
    assert saved.out == mixed.ours(command).ok().out != ""


def rerouted(fabric, port):
    """Tables in which the first leaf sends a host on another leaf out of `port`; and the ends of such a route."""
    nodes = offline(fabric, "ibnetdiscover --json --load-cache json").json["nodes"]
    hosts = [node["ports"][0] for node in nodes if node["type"] == "ca" and not node.get("aggregation_node")]
    near, far = (next(h["lid"] for h in hosts if (h["peer"]["node_guid"] == LEAF) == here) for here in (True, False))
    text = (fabric.directory / "opensm.fdbs").read_text()
    at = text.index(f"0x{far:04X} : ", text.index(f"Switch {LEAF}")) + len("0x0000 : ")
    (fabric.directory / "broken").write_text(f"{text[:at]}{port:03}{text[at + 3:]}")
    return f"{near} {far}"


@pytest.mark.parametrize("port, words", [(255, "has no route to LID"), (1, "it delivers LID")])
def test_a_wrong_entry_is_found(healthy, port, words):
    ends, files = rerouted(healthy, port), "--load-cache opensm-subnet.lst --load-routes broken"
    assert findings(offline(healthy, f"ibdoctor --json --routes {files}")) == [("route-unreachable", "critical")]
    trace = offline(healthy, f"ibtracert {ends} {files}")
    assert trace.status == 255 and words in trace.err and LEAF in trace.err


def test_a_route_to_a_port_without_a_cable(healthy):
    ends = rerouted(healthy, 9)
    ports = (healthy.directory / "ports").read_text()
    leaf = re.search(rf"^SW +\d+ (?= 1 {LEAF})", ports, re.M)[0]
    name = re.search(rf"^{leaf}.*\( ('.*') - ", ports, re.M)[1]
    ports = "".join(line for line in ports.splitlines(True) if f" 9 {LEAF}" not in line)
    (healthy.directory / "spare").write_text(f"{ports}{leaf} 9 {LEAF} 4x SDR      {name}\n")
    files = "--load-cache spare --load-routes broken"
    assert ("route-unreachable", "warning") in findings(offline(healthy, f"ibdoctor --json --routes {files}"))
    assert "the saved fabric has nothing" in offline(healthy, f"ibtracert {ends} {files}").err


def test_a_table_that_is_missing_or_partial_is_unknown(healthy):
    (healthy.directory / "one").write_text(healthy.stock(f"ibroute -G {LEAF}").ok().out)
    (healthy.directory / "part").write_text(healthy.stock("dump_fts 1 20").ok().out)
    for file, words in ("one", "was not saved"), ("part", "stops short of LID 21"):
        run = offline(healthy, f"ibdoctor --json --routes --load-cache text --load-routes {file}")
        assert (run.status, findings(run)) == (3, []) and words in run.err
    both = "--load-routes fts --load-routes part"
    assert offline(healthy, f"ibdoctor --json --routes --load-cache text {both}").ok().json["complete"]


def test_tables_of_other_switches_are_reported(healthy, mixed):
    theirs = (mixed.directory / "opensm.fdbs").read_text()
    (healthy.directory / "theirs").write_text(theirs)
    (healthy.directory / "more").write_text(theirs + (healthy.directory / "opensm.fdbs").read_text())
    assert "2 switches that the saved" in offline(healthy, "dump_fts --load-cache text --load-routes more").ok().err
    run = offline(healthy, "dump_fts --load-cache text --load-routes theirs")
    assert run.status == 255 and "none of its switches" in run.err


@pytest.mark.parametrize(
    "command, status, words",
    [
        ("ibtracert 1 2 --load-cache json", 255, "ibdoctor --routes --bundle FILE"),
        ("ibroute 2 --load-cache json", 255, "--load-routes"),
        ("dump_mfts --load-cache json --load-routes fts", 255, "no multicast tables"),
        ("ibtracert -m 0xc000 1 2 --load-cache json --load-routes fts", 255, "no multicast tables"),
        ("dump_fts --load-routes fts", 2, "needs --load-cache"),
        ("ibdoctor --load-routes fts", 3, "needs --load-cache"),
        ("ibroute -D 0,1 --load-cache ports --load-routes fts", 255, "from which port it was seen"),
        ("ibroute 2 --load-cache json --load-routes text", 255, "no unicast forwarding table"),
    ],
)
def test_what_a_capture_lacks_is_an_error(healthy, command, status, words):
    run = offline(healthy, command)
    assert (run.status, run.out) == (status, "") and words in run.err


def test_small_input_cannot_take_much_memory(tmp_path):
    def limited(command):
        return execute(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29)))

    (tmp_path / "zeros").write_text('{"nodes":[' + "0," * 10_000_000 + "0]}")
    assert "too many values" in limited(f"ibnetdiscover --load-cache {tmp_path}/zeros").err
    run = limited(["ibdoctor", "--load-cache", LAB / "odd.topo", "--host-pattern", "(a{1000}){1000}{1000}"])
    assert "too large" in run.err
