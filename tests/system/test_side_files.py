"""What ibdiagnet writes beside the topology: labels, sensors, counters, bit error rates and modules."""
import pytest

import db_csv
from lab import ROOT, execute
from shapes import write
from test_real_forms import CLOSING, OPENING, alarms, doctor, with_cables

EXT_HEADINGS = (
    "Ty : # : #IB : GUID : LID : Sta : PhysSta : LWA : LSA : Conn LID (#) : FEC mode : RTR : Raw BER : Effective BER : "
    "Symbol BER : Symbol Err : Effective Err : Node Desc\n"
)
ENDS = [("SW", db_csv.leaf(0), 1, "leaf0", port, f"1/1/{port}", 999 + port, "B1D0F0/0/0/1") for port in (1, 2)]
ENDS += [("CA", db_csv.host(n), 1000 + n, f"gpu{n:02} mlx5_0", 1, "B1D0F0/0/0/1", 1, f"1/1/{n + 1}") for n in (0, 1)]


def net_dump_ext(bad=None, fec="RS_FEC_544_514"):
    """Of db_csv.healthy(1, 2). The end with the index `bad` has symbol errors."""
    text = OPENING + EXT_HEADINGS
    for index, (kind, guid, lid, name, port, label, far_lid, far_label) in enumerate(ENDS):
        link = f"ACT : LINK UP : 4x : 100 : {far_lid} ({far_label}) : {fec} : NO-RTR"
        rates = f"3e-09 : 15e-255 : {'2e-09' if index == bad else '15e-255'} : 0 : 0"
        text += f'{kind} : {label} : {port} : {guid} : {lid} ({lid:#x} ) : {link} : {rates} : "{name}"\n'
    return text + CLOSING


def pm(**counters):
    """Of the same fabric. The last end has these counters."""
    text = OPENING
    for end in ENDS:
        kind, guid, lid, name, port = end[:5]
        title = f"{name}/U1/P1/1/{port}" if kind == "SW" else name.replace(" ", "/") + "/B1D0F0/0/0/1"
        device = 54002 if kind == "SW" else 4129
        text += f"{'-' * 55}\nPort={port} Lid={lid:#06x} GUID={guid} Device={device} Port Name={title}\n{'-' * 55}\n"
        values = {"symbol_error_counter": 0, "port_xmit_data": 9, **(counters if end is ENDS[-1] else {})}
        text += "".join(f"{key}={value:#010x}\n" for key, value in values.items()) + "port_looping_errors=NA\n\n"
    return text + CLOSING


def folder_with(folder, main, **side_files):
    """The fabric in a .db_csv without readings, or in a list of links."""
    database = db_csv.healthy(1, 2)
    for section in ("PM_INFO", "PM_DELTA", "PHY_DB16"):
        del database[section]
    database.top = db_csv.stamp(20)
    database.write(folder)

    if main != "db_csv":
        write(folder, {"ibdiagnet2.ibnetdiscover": execute(f"ibnetdiscover --load-cache {folder}").ok().out})
        (folder / "ibdiagnet2.db_csv").unlink()
    write(folder, {f"ibdiagnet2.{ending}": text for ending, text in side_files.items()})
    return f"--load-cache {folder}" + (f"/ibdiagnet2.{main}" if main in side_files else "")


@pytest.mark.parametrize("main", ["db_csv", "ibnetdiscover", "net_dump_ext"])
@pytest.mark.parametrize("bad, fec", [(None, "RS_FEC_544_514"), (0, "MLNX_RS_271_257_PLR"), (3, "RS_FEC_544_514")])
def test_bit_error_rates_come_from_net_dump_ext(tmp_path, main, bad, fec):
    run = doctor(folder_with(tmp_path, main, net_dump_ext=net_dump_ext(bad, fec)))
    assert alarms(run) == ([] if bad is None else [("cable-ber", ENDS[bad][3])]) and "cable-ber" in run.json["checked"]


@pytest.mark.parametrize("main", ["db_csv", "ibnetdiscover", "pm"])
@pytest.mark.parametrize(
    "counters, expected",
    [
        ({"link_down_counter": 3, "port_xmit_discard": 7}, {"link_downed": 3, "transmit_discards": 7}),
        ({"port_rcv_errors": 0xFFFF, "port_rcv_errors_extended": 70_000}, {"receive_errors": 70_000}),
        ({"port_rcv_errors": 0xFFFF, "port_rcv_errors_extended": 2**64 - 40}, {"receive_errors": 0xFFFF}),
    ],
)
def test_counters_come_from_pm(tmp_path, main, counters, expected):
    (port,) = execute(f"ibqueryerrors --json {folder_with(tmp_path, main, pm=pm(**counters))}").json["ports"]
    assert expected.items() <= port["counters"].items() and "gpu01 mlx5_0" in port.values()


@pytest.mark.parametrize("make", [pm, net_dump_ext])
def test_a_side_file_that_is_cut_is_a_gap(tmp_path, make):
    ending = make.__name__
    run = doctor(folder_with(tmp_path, "db_csv", **{ending: make()[:-70]}))
    assert run.status == 3 and f"ibdiagnet2.{ending}" in run.json["errors"][0]["message"]
    assert "link-degraded" in run.json["checked"]


def test_the_counts_of_an_earlier_run_are_not_taken_for_this_ones(tmp_path):
    old = {"pm": db_csv.stamp(3) + pm(port_rcv_errors=0xFFFF), "net_dump_ext": db_csv.stamp(3) + net_dump_ext(0)}
    run = doctor(folder_with(tmp_path, "db_csv", **old))
    assert alarms(run) == [] and not {"cable-ber", "counter-saturated"} & set(run.json["checked"])


@pytest.mark.parametrize("day, words", [(20, None), (3, "2 weeks before"), (19, "before")])
def test_modules_of_an_earlier_run_are_said_to_be_old(tmp_path, day, words):
    database = db_csv.healthy(1, 2)
    database["RUN_INFO"].append({"Date": '"2026-01-20 03:04:05 UTC +0000"', "Args": '" --skip lids,links"'})
    write(tmp_path, {"ibdiagnet2.cables": db_csv.stamp(day) + db_csv.cable_block(db_csv.leaf(0), 1, 1)})

    notes = [each["evidence"] for each in doctor(f"--load-cache {database.write(tmp_path)}").ok().json["findings"]]
    assert len(notes) == bool(words) and all(words in note for note in notes)
    assert ("another run" in execute(f"ibcable --load-cache {tmp_path}").err) == bool(words)


@pytest.mark.parametrize("high, low, blamed", [(3400, 250, True), (2512, 100, False), (4, 65530, True)])
def test_limits_of_light_may_be_in_microwatts(tmp_path, high, low, blamed):
    block = db_csv.cable_block(db_csv.leaf(0), 1, 1, ["0.200 mW, -6.990 dBm"] * 4)
    block = block.replace("HighThresh: 4", f"HighThresh: {high}").replace("LowThresh: 65530", f"LowThresh: {low}")
    assert alarms(doctor(with_cables(tmp_path, block))) == [("cable-light", "leaf0")] * blamed


@pytest.mark.parametrize(
    "label_of, expected",
    [
        (lambda port: f"1/{(port + 1) // 2}/{2 - port % 2}", "1/2/1"),
        (lambda port: f"sw{(port + 1) // 2}p{2 - port % 2}pl1", "sw2p1"),
        (lambda port: f"1/{40 - port}/1", None),
    ],
)
def test_labels_come_from_the_file_and_survive_a_bundle(tmp_path, label_of, expected):
    database = db_csv.healthy(1, 4)
    database["NODES"][0]["NumPorts"] = 65
    for port in range(1, 5):
        row = {"NodeGUID": db_csv.leaf(0), "PortNum": port, "Label": f'"{label_of(port)}"'}
        database["PORT_HIERARCHY_INFO"].append(row)
    database.row("PM_DELTA", db_csv.leaf(0), 3)["SymbolErrorCounterExt"] = 9

    for saved in (f"{database.write(tmp_path)} --bundle {tmp_path}/b.gz", f"{tmp_path}/b.gz"):
        assert doctor(f"--load-cache {saved}").json["findings"][0]["place"][0].get("label") == expected


@pytest.mark.parametrize(
    "section, changes, expected",
    [
        ("TEMPERATURE_SENSORS", {"Temperature": "107.5"}, ["overheating"]),
        ("TEMPERATURE_SENSORS", {"Temperature": 107, "HighThreshold": "N/A"}, []),
        ("POWER_SUPPLIES", {"DCState": "ERROR"}, ["power-supply"]),
        ("POWER_SUPPLIES", {"IsPresent": "No"}, ["power-supply"]),
        ("FANS_SPEED", {"FanSpeed": 0}, ["fan-slow"]),
        ("FANS_SPEED", {"FanSpeed": "N/A"}, []),
    ],
)
def test_a_switchs_sensors(tmp_path, section, changes, expected):
    database = db_csv.healthy()
    db_csv.add_chassis(database, 2)
    database.rows(section, db_csv.leaf(1))[0].update(changes)
    assert alarms(doctor(f"--load-cache {database.write(tmp_path)}")) == [(check, "leaf1") for check in expected]


def test_one_supply_in_every_switch_is_no_fault_and_a_damaged_section_is_a_gap(tmp_path):
    database = db_csv.healthy()
    db_csv.add_chassis(database, 2)
    for row in database["POWER_SUPPLIES"][::2]:
        row["IsPresent"] = "No"
    assert doctor(f"--load-cache {database.write(tmp_path)}").status == 0

    database["FANS_SPEED"][0]["FanSpeed"] = "fast"
    run = doctor(f"--load-cache {database.write(tmp_path)}")
    assert run.status == 3 and "FANS_SPEED" in run.json["errors"][0]["message"] and "link-errors" in run.json["checked"]


@pytest.mark.parametrize(
    "stage, ticks, verdict", [(1.1, 5, "found"), (60, 5, "unsure"), (60, 500, "found"), (60, 0, "")]
)
def test_waiting_is_judged_by_the_longest_time_that_the_readings_can_have_been_apart(tmp_path, stage, ticks, verdict):
    database = db_csv.healthy()
    database["STAGE_PERF_INFO"] += [{"Name": "Discovery", "Real": 900}, {"Name": "Port Counters", "Real": stage}]
    database.row("PM_DELTA", db_csv.leaf(0), 1)["PortXmitWaitExt"] = ticks * 10**6
    run = doctor(f"--load-cache {database.write(tmp_path)}")

    (coverage,) = [each for each in run.json["coverage"] if each["check"] == "congestion"]
    assert [reason["reason"] for reason in coverage["reasons"]] == ["no_interval"] * (verdict == "unsure")
    assert [each["facts"]["actual"] for each in run.json["findings"]] == [
        pytest.approx(ticks * 10**6 / stage)
    ] * (verdict == "found")


def test_the_script_tries_every_file_of_a_folder(tmp_path):
    folder_with(tmp_path, "db_csv", pm=pm(), net_dump_ext=net_dump_ext(0), log="-I- Discovery")
    write(tmp_path, {"plan.csv": "From,Port,To,Port\nleaf0,1,gpu00,1"})
    lines = execute(f"try-readers {tmp_path}", ROOT / "scripts").ok().out
    for words in ("cable-ber", "as a plan: 1 rows", "ibdiagnet2.log\n    no reader takes it", "4 ports with counters"):
        assert words in lines
