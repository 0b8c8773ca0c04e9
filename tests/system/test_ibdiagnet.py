"""ibdiagnet's output as a capture: the checks on it, and ibqueryerrors and ibcable without a fabric."""
import re

import pytest

from db_csv import ERRORS, M_KEY, Database, cable_block, guid, healthy, host, leaf, serial
from lab import execute
from test_collect import LEAF_GUID
from test_doctor import warnings

GROWTH = {"link-flap", "link-errors", "discards", "congestion"}
DIM = ["0.900 mW, -0.458 dBm"] * 3 + ["0.200 mW, -6.990 dBm"]
LINK = ("leaf0:1", "gpu00 mlx5_0:1")


def offline(command, path, **options):
    return execute(f"{command} --sysfs-root /nonexistent --load-cache {path}", **options)


def doctor(database, folder):
    return offline("ibdoctor --json", database.write(folder))


def test_a_healthy_run_passes_as_a_folder_a_file_and_a_pipe(tmp_path):
    run = doctor(healthy(), tmp_path).ok()
    assert run.json["findings"] == [] and run.json["complete"]
    assert GROWTH | {"sm-missing", "link-degraded", "link-mtu", "cable-ber", "overheating", "firmware-mismatch"} <= set(
        run.json["checked"]
    )
    assert "cable-light" not in run.json["checked"]  # the database's powers have no unit
    path = tmp_path / "ibdiagnet2.db_csv"
    for other in offline("ibdoctor --json", path), offline("ibdoctor --json", "-", input=path.read_bytes()):
        assert other.json["checked"] == run.json["checked"] and other.status == 0


@pytest.mark.parametrize(
    "section, port, changes, expected",
    [
        ("PM_DELTA", 1, {"SymbolErrorCounterExt": 7}, ("link-errors", *LINK)),
        ("PM_DELTA", 1, {"LinkDownedCounterExt": 1}, ("link-flap", *LINK)),
        ("PM_DELTA", 1, {"PortXmitDiscardsExt": 9}, ("discards", *LINK)),
        ("PM_DELTA", 1, {"PortXmitWaitExt": 5_000_000}, ("congestion", *LINK)),
        ("PM_INFO", 1, {"SymbolErrorCounterExt": "N/A", "SymbolErrorCounter": 65535}, ("counter-saturated", *LINK)),
        ("PORTS", 1, {"PortState": 2}, ("link-not-active", *LINK)),
        ("PORTS", 1, {"NMTU": 3}, ("link-mtu", *LINK)),
        ("PHY_DB16", 1, {"field13": 4}, ("cable-ber", *LINK)),
        ("CABLE_INFO", 1, {"Temperature": "81C"}, ("overheating", *LINK)),
        ("SM_INFO", 0, {"SmState": 2}, ("sm-missing",)),
        ("NODES_INFO", None, {"FWInfo_Extended_Minor": 1}, ("firmware-mismatch", "leaf0:")),
        ("PM_INFO", 1, {"SymbolErrorCounter": 65535}, None),
        ("PM_DELTA", 1, {"SymbolErrorCounterExt": "0xfffffffffffffffe", "LinkDownedCounterExt": -1}, None),
        ("PM_DELTA", 1, {"SymbolErrorCounterExt": 2**64 - 40, "PortRcvErrorsExt": "ERR"}, None),
    ],
)
def test_a_fault_in_a_section_is_one_finding(tmp_path, section, port, changes, expected):
    database = healthy()
    database.row(section, leaf(0), port).update(changes)
    assert warnings(doctor(database, tmp_path)) == ([expected] if expected else [])


def test_a_slow_link_and_a_silent_node_are_found(tmp_path):
    database = healthy()
    for node in leaf(0), host(0):
        database.row("PORTS", node, 1)["LinkSpeedActv"] = 1028
    del database["LINKS"][1]
    found = warnings(doctor(database, tmp_path))
    assert ("link-degraded", *LINK) in found and ("silent-node", "leaf0:2") in found


@pytest.mark.parametrize("option", ["--scope rack7.txt", "--exclude_scope=rack8.txt", "--exclude-scope rack8.txt"])
def test_what_a_scope_leaves_out_is_not_blamed(tmp_path, option):
    database = healthy()
    del database["LINKS"][1]
    database["PORTS"].remove(database.row("PORTS", host(2), 1))
    database.row("PM_DELTA", leaf(0), 1)["SymbolErrorCounterExt"] = 7
    database.top = "# Running command : ibdiagnet -o scope\n"
    assert ("silent-node", "leaf0:2") in warnings(doctor(database, tmp_path))
    database.top = f"# Running command : ibdiagnet {option}\n"
    run = offline(f"ibdoctor --json --bundle {tmp_path}/bundle", database.write(tmp_path))
    assert warnings(run) == [("link-errors", *LINK)]
    assert "partial-view" in [each["check"] for each in run.json["findings"]]
    assert "host-missing" not in run.json["checked"]
    assert offline("ibdoctor --json", tmp_path / "bundle").json["findings"] == run.json["findings"]


@pytest.mark.parametrize("how", ["absent", "empty"])
@pytest.mark.parametrize(
    "section, checks",
    [
        ("PM_DELTA", GROWTH),
        ("PM_INFO", GROWTH | {"old-errors", "counter-saturated", "counters-unreadable"}),
        ("SM_INFO", {"sm-missing", "sm-multiple", "sm-priority"}),
        ("PHY_DB16", {"cable-ber"}),
        ("CABLE_INFO", {"overheating"}),
        ("NODES_INFO", {"firmware-mismatch"}),
    ],
)
def test_a_check_without_its_section_is_not_checked(tmp_path, section, checks, how):
    database = healthy()
    everything = set(doctor(database, tmp_path).json["checked"])
    database.pop(section) if how == "absent" else database[section].clear()
    run = doctor(database, tmp_path).ok()
    assert everything - set(run.json["checked"]) == checks and run.json["findings"] == []


def test_a_long_pause_is_no_congestion(tmp_path):
    database = healthy()
    database.row("PM_DELTA", leaf(0), 1).update(PortXmitWaitExt=5_000_000, SymbolErrorCounterExt=7)
    database.top = "# Running command : ibdiagnet -pc --pm_pause_time 600\n"
    (finding,) = doctor(database, tmp_path).json["findings"]
    assert (finding["check"], finding["facts"]["interval_seconds"]) == ("link-errors", 600)


def test_a_name_map_reaches_the_findings_about_counters(tmp_path):
    database = healthy()
    database.row("PM_DELTA", leaf(0), 1)["SymbolErrorCounterExt"] = 7
    (tmp_path / "names").write_text(f'{leaf(0)} "rack7"\n{host(0)} "gpu99 mlx5_0"\n')
    run = offline(f"ibdoctor --json --node-name-map {tmp_path}/names", database.write(tmp_path))
    assert warnings(run) == [("link-errors", "rack7:1", "gpu99 mlx5_0:1")]


def test_no_key_is_kept(tmp_path):
    healthy().write(tmp_path)
    printed = offline(f"ibnetdiscover --json --cache {tmp_path}/cache", tmp_path).ok().out
    assert "port_info" in printed and M_KEY[6:] not in printed
    assert bytes.fromhex(M_KEY[6:]) not in (tmp_path / "cache").read_bytes()


def test_light_comes_from_the_cables_file_unless_that_is_of_another_run(tmp_path):
    def with_block(**changes):
        block = {"node": leaf(0), "port": 1, "lid": 1, "received": DIM, **changes}
        (tmp_path / "ibdiagnet2.cables").write_text(cable_block(**block) + cable_block(host(0), 1, 1000))
        return doctor(healthy(), tmp_path)

    run = with_block()
    assert warnings(run) == [("cable-light", *LINK)]
    assert "lane 4 receives -7.0 dBm, below the module's limit of -6.0" in run.json["findings"][0]["evidence"]
    for stale in {"lid": 77}, {"number": "REPLACED"}, {"node": guid(5)}, {"port": 60}:
        assert warnings(with_block(**stale)) == [], stale


def test_ibcable_lists_and_filters_a_capture(tmp_path):
    healthy().write(tmp_path)
    assert len(offline("ibcable --json", tmp_path).ok().json["cables"]) == 9
    for choice in "leaf1 2", "--hosts gpu05", "1005", "--serial " + serial(host(5), 1):
        (cable,) = offline("ibcable --json " + choice, tmp_path).ok().json["cables"]
        assert [end["module"]["serial"] for end in cable["ends"]] == [serial(leaf(1), 2), serial(host(5), 1)]
    near = cable["ends"][0]
    assert (near["fec"], near["ber"]) == ("RS(544,514)", {"raw": 3e-9, "effective": 0, "symbol": 0})
    assert (near["firmware"], near["module"]["vendor"], near["module"]["celsius"]) == ("28.40.1000", "Acme, Inc.", 45)


def test_what_a_capture_lacks_is_an_error(tmp_path):
    def refusal(command):
        run = offline(command, database.write(tmp_path))
        return run.status, run.err.split(": ", 1)[1].split(".")[0].strip()

    database = healthy()
    assert (
        refusal("ibqueryerrors -k") == refusal("ibqueryerrors -K") == (2, "the counters of a capture cannot be cleared")
    )
    assert refusal("ibqueryerrors --details")[0] == 255
    assert refusal("ibcable --local") == (2, "the capture has no module of a RoCE port")
    del database["PHY_DB16"], database["CABLE_INFO"][:2], database["PM_INFO"][1]
    assert refusal("ibcable") == (1, "the capture tells nothing of 1 more cable")
    assert refusal("ibcable gpu00") == (2, "the capture tells nothing of the cables at these ports")
    partial = offline("ibqueryerrors --json", tmp_path).json
    assert [error["node_name"] for error in partial["errors"]] == ["gpu00 mlx5_0"]
    assert partial["summary"]["failed_queries"] == 1
    assert refusal(f"ibqueryerrors -G {host(0)}") == (255, "the capture has no counters of these nodes")
    del database["CABLE_INFO"], database["PM_INFO"]
    assert refusal("ibcable") == (2, "the capture has no cables")
    assert refusal("ibqueryerrors") == (255, "the capture has no counters of the fabric")


def test_a_folder_needs_just_one_database(tmp_path):
    assert "has no .db_csv file" in offline("iblinkinfo", tmp_path).err
    (healthy().write(tmp_path) / "old.db_csv").write_text("")
    assert "has 2 .db_csv files" in offline("iblinkinfo", tmp_path).err


def database_of(fabric, planted):
    """What ibdiagnet would write of a simulated fabric."""
    database = Database()
    for node in fabric.ours("ibnetdiscover --json").ok().json["nodes"]:
        database.add_node(node["guid"], node["description"], node["port_count"], node["type"] == "switch")
        if node["type"] == "switch":
            database.add_port(node["guid"], 0, node["lid"])
        for port in node["ports"]:
            if port["port"] == 0 or "peer" not in port:
                continue
            number, peer = port["port"], port["peer"]
            database.add_port(node["guid"], number, port.get("lid", 0))
            database["PORTS"][-1]["PortGuid"] = port.get("guid", node["guid"])
            database["PM_INFO"][-1].update({name + "Ext": -1 for name in ERRORS})
            database["PM_INFO"][-1].update(planted.get((node["guid"], number), {}))
            ends = {"NodeGuid1": node["guid"], "PortNum1": number}
            database["LINKS"].append(ends | {"NodeGuid2": peer["node_guid"], "PortNum2": peer["port"]})
    return database


def test_ibqueryerrors_prints_a_capture_as_it_prints_the_fabric(fresh, tmp_path):
    switch = LEAF_GUID
    planted = {(switch, 1): {"SymbolErrorCounter": 65000, "PortRcvErrors": 3}, (switch, 2): {"SymbolErrorCounter": 900}}
    for (_, port), counters in planted.items():
        fresh.plant("S-" + switch[2:], port, **counters)
    database_of(fresh, planted).write(tmp_path)
    for options in "", "-s PortRcvErrors", "--ca", "-G " + switch:
        live = fresh.ours(f"ibqueryerrors {options}")
        saved = fresh.ours(f"ibqueryerrors {options} --load-cache {tmp_path}")
        # Ports that are down are not in a capture.
        assert re.sub(r"\d+ ports checked", "", saved.out) == re.sub(r"\d+ ports checked", "", live.out)
        assert saved.status == live.status == (options != "--ca") and saved.err == ""
        assert not any(saved.wire.values())
    assert "port ALL: [SymbolErrorCounter == 65535] [PortRcvErrors == 3]" in saved.out


def test_a_plain_topology_has_its_cables_read_live(tree, tmp_path):
    (tmp_path / "saved").write_text(tree.ours("ibnetdiscover").ok().out)
    with tree.firmware("registers"):
        live = tree.ours("ibcable pod00-leaf01").ok()
        assert (
            "SN" in live.out and tree.ours(f"ibcable pod00-leaf01 --load-cache {tmp_path}/saved").ok().out == live.out
        )


def test_tables_beside_the_database_are_used_if_they_fit(tmp_path):
    healthy(1, 2).write(tmp_path)
    assert "no forwarding tables" in offline("ibdoctor --routes", tmp_path).err
    nodes = offline("ibnetdiscover --json", tmp_path).ok().json["nodes"]
    top = max(port["lid"] for node in nodes for port in node["ports"])
    rows = "".join(f"{lid:#06x} : 001 : 01 : yes\n" for lid in range(1, top + 1))
    tables = "".join(f"dump_ucast_routes: Switch {node['guid']}\n{rows}" for node in nodes if node["type"] == "switch")
    (tmp_path / "ibdiagnet2.fdbs").write_text(tables)
    assert "route-unreachable" in [each[0] for each in warnings(offline("ibdoctor --json", tmp_path))]
    (tmp_path / "ibdiagnet2.fdbs").write_text("dump_ucast_routes: Switch 0x77\n" + rows)
    assert (offline("ibdoctor", tmp_path).status, offline("ibdoctor --routes", tmp_path).status) == (0, 3)
