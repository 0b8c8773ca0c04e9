"""The scoreboard's captures of ibdiagnet, which have port settings, managers and counters without a simulator."""
import json
from collections import namedtuple

import db_csv
from case import Case, healthy, plants

End = namedtuple("End", "guid name port")
NOT_ACTIVE, STANDBY, MASTER = 0, 2, 3  # a manager's states
INIT, ARMED = 2, 3  # a port's states
IS_SM = 2  # in its capability mask
ONE_LANE, TWO_LANES, HDR_SPEED = {"LinkWidthActv": 1}, {"LinkWidthActv": 16}, {"LinkSpeedActv": 1028}


class Capture:
    """A chain of leaves, and the cable from one of them to a host as the victim."""

    def __init__(self, chance, directory):
        self.directory = directory
        self.leaves, hosts_each = chance.randint(2, 5), chance.randint(4, 8)
        self.database = db_csv.healthy(self.leaves, hosts_each)

        number = chance.randrange(self.leaves * hosts_each)
        leaf, port = number // hosts_each, number % hosts_each + 1
        self.leaf_end = End(db_csv.leaf(leaf), f"leaf{leaf}", port)
        self.host_end = End(db_csv.host(number), f"gpu{number:02}", 1)
        self.ends = [self.leaf_end, self.host_end]
        self.victim = chance.choice(self.ends)

    def change(self, section, end=None, **columns):
        end = end or self.victim
        self.database.row(section, end.guid, end.port).update(columns)

    def case(self, options="", **expected):
        return Case(f"--load-cache {self.database.write(self.directory)} {options}", **expected)

    def save_as_expected(self):
        (self.directory / "then").mkdir()
        return f"--expect {self.database.write(self.directory / 'then')}"

    def disable(self):
        self.database.remove_node(self.host_end.guid)
        self.change("PORTS", self.leaf_end, PortState=1, PortPhyState=3)
        for section in ("PM_INFO", "PM_DELTA", "PHY_DB16", "CABLE_INFO"):
            self.database[section].remove(self.database.row(section, self.leaf_end.guid, self.leaf_end.port))

    def isolate(self):
        """The option for a ledger that has the victim's cable."""
        near, far = ({"node_guid": it.guid, "guid": it.guid, "port": it.port, "name": it.name} for it in self.ends)
        entry = {"number": 1, "state": "isolated", "links": [{"disabled": near, "far": far}], "taken": {"who": "root"}}
        ledger = {"format": "fabric-diags isolated links 1", "entries": [entry]}
        (self.directory / "ledger").write_text(json.dumps(ledger))
        return f"--ledger {self.directory}/ledger"

    def case_at_victim(self, **expected):
        return self.case(place=self.victim.name, port=self.victim.port, **expected)


@healthy()
def healthy_capture(chance, directory):
    capture = Capture(chance, directory)
    capture.change("PM_DELTA", PortXmitWaitExt=chance.randrange(1000))
    add_manager(capture, chance, state=STANDBY)
    db_csv.add_chassis(capture.database, capture.leaves)
    return capture.case(chance.choice(["", "--firmware MT_0000000000:28.40.1000,MT_0000000001:28.39.9999+"]))


def add_manager(capture, chance, state):
    """On another leaf than the master's. It gives that leaf's name."""
    leaf = chance.randrange(1, capture.leaves)
    capture.database.row("PORTS", db_csv.leaf(leaf), 0)["CapMsk"] |= IS_SM

    master = capture.database["SM_INFO"][0]
    capture.database["SM_INFO"].append({**master, "NodeGUID": db_csv.leaf(leaf), "SmState": state})
    return f"leaf{leaf}"


@plants("sm-missing")
def no_master(chance, directory):
    capture = Capture(chance, directory)
    capture.database["SM_INFO"][0]["SmState"] = chance.choice([NOT_ACTIVE, STANDBY])
    return capture.case()


@plants("sm-multiple")
def two_masters(chance, directory):
    capture = Capture(chance, directory)
    return capture.case(place=add_manager(capture, chance, state=MASTER), others=("leaf0",))


@plants("sm-standby")
def standby_gone(chance, directory):
    capture = Capture(chance, directory)
    name = add_manager(capture, chance, state=STANDBY)
    expected = capture.save_as_expected()
    capture.database.row("PORTS", capture.database["SM_INFO"].pop()["NodeGUID"], 0)["CapMsk"] &= ~IS_SM
    return capture.case(expected, place=name)


@healthy()
def standby_moved(chance, directory):
    capture = Capture(chance, directory)
    add_manager(capture, chance, state=STANDBY)
    expected = capture.save_as_expected()
    capture.database.row("PORTS", capture.database["SM_INFO"].pop()["NodeGUID"], 0)["CapMsk"] &= ~IS_SM
    add_manager(capture, chance, state=STANDBY)
    capture.database["SM_INFO"][1]["Priority"] = chance.randint(0, 15)
    return capture.case(expected)


@plants("sm-priority")
def standby_outranks(chance, directory):
    capture = Capture(chance, directory)
    name = add_manager(capture, chance, state=STANDBY)
    capture.database["SM_INFO"][0]["Priority"] = chance.randrange(15)
    return capture.case(place=name)


@plants("link-disabled")
def port_disabled(chance, directory):
    capture = Capture(chance, directory)
    expected = capture.save_as_expected()
    capture.disable()
    return capture.case(expected, place=capture.leaf_end.name, port=capture.leaf_end.port)


@plants("link-disabled")
def link_isolated(chance, directory):
    capture = Capture(chance, directory)
    options = f"{capture.save_as_expected()} {capture.isolate()}"
    capture.disable()
    return capture.case(options, place=capture.leaf_end.name, port=capture.leaf_end.port, note=True)


@healthy()
def spare_port_disabled(chance, directory):
    capture = Capture(chance, directory)
    capture.disable()
    return capture.case()


@plants("isolation-undone")
def switch_restarted(chance, directory):
    capture = Capture(chance, directory)
    return capture.case(capture.isolate(), place=capture.leaf_end.name, port=capture.leaf_end.port)


@plants("firmware-required")
def firmware_too_old(chance, directory):
    capture = Capture(chance, directory)
    capture.database.row("NODES_INFO", capture.host_end.guid)["FWInfo_Extended_Minor"] = chance.randrange(40)
    required = chance.choice(["28.40.1000", "28.40.01000", "28.40.999+"])
    return capture.case(f"--firmware mt_0000000000:{required}", place=capture.host_end.name)


@plants("partial-view")
def scope_limited(chance, directory):
    capture = Capture(chance, directory)
    capture.database.top = f"# Running command : ibdiagnet {chance.choice(['--scope', '--exclude_scope'])} racks\n"
    capture.database.remove_node(capture.host_end.guid)
    return capture.case(note=True)


@plants("link-not-active")
def link_stuck(chance, directory):
    capture = Capture(chance, directory)
    capture.change("PORTS", PortState=chance.choice([INIT, ARMED]))
    return capture.case_at_victim()


@plants("link-degraded")
def link_degraded(chance, directory):
    capture = Capture(chance, directory)
    rate = chance.choice([ONE_LANE, TWO_LANES, HDR_SPEED])
    for end in (capture.leaf_end, capture.host_end):
        capture.change("PORTS", end, **rate)
    return capture.case_at_victim()


@plants("link-mtu")
def small_mtu(chance, directory):
    capture = Capture(chance, directory)
    code = chance.randint(1, 3)  # 256 to 1024 bytes
    for end in (capture.leaf_end, capture.host_end):
        capture.change("PORTS", end, NMTU=code)
    return capture.case_at_victim()


@plants("link-flap")
def link_flaps(chance, directory):
    capture = Capture(chance, directory)
    capture.change("PM_DELTA", LinkDownedCounterExt=chance.randint(1, 9), SymbolErrorCounterExt=chance.randrange(99))
    return capture.case_at_victim(first_end=True)


@plants("discards")
def packets_discarded(chance, directory):
    capture = Capture(chance, directory)
    counter = chance.choice(["PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors"])
    capture.change("PM_DELTA", **{counter + "Ext": chance.randint(1, 200)})
    return capture.case_at_victim(first_end=True)


@plants("congestion")
def slow_receiver(chance, directory):
    capture = Capture(chance, directory)
    capture.victim = capture.leaf_end
    capture.change("PM_DELTA", PortXmitWaitExt=chance.randrange(10**7, 10**9))
    return capture.case_at_victim(first_end=True)


@plants("counter-saturated")
def counter_full(chance, directory):
    capture = Capture(chance, directory)
    counter, top = chance.choice([("SymbolErrorCounter", 65535), ("PortRcvErrors", 65535), ("LinkDownedCounter", 255)])
    capture.change("PM_INFO", **{counter: top, counter + "Ext": "N/A"})
    return capture.case_at_victim(first_end=True)


@plants("old-errors")
def errors_of_the_past(chance, directory):
    capture = Capture(chance, directory)
    counter = chance.choice(["SymbolErrorCounter", "PortRcvErrors", "LinkDownedCounter", "PortXmitDiscards"])
    capture.change("PM_INFO", **dict.fromkeys([counter, counter + "Ext"], chance.randint(1, 200)))
    return capture.case_at_victim(first_end=True, note=True)


@plants("power-supply")
def supply_failed(chance, directory):
    capture = Capture(chance, directory)
    db_csv.add_chassis(capture.database, capture.leaves)
    supply = chance.choice(capture.database.rows("POWER_SUPPLIES", capture.leaf_end.guid))
    supply.update(chance.choice([{"DCState": "Error"}, {"AlertState": "Yes"}, {"IsPresent": "No", "DCState": "N/A"}]))
    return capture.case(place=capture.leaf_end.name)


@plants("fan-slow")
def fan_worn_out(chance, directory):
    capture = Capture(chance, directory)
    db_csv.add_chassis(capture.database, capture.leaves)
    fan = chance.choice(capture.database.rows("FANS_SPEED", capture.leaf_end.guid))
    fan["FanSpeed"] = chance.choice([0, 900])
    return capture.case(place=capture.leaf_end.name)


@plants("old-readings")
def modules_of_an_earlier_run(chance, directory):
    capture = Capture(chance, directory)
    capture.database.top = db_csv.stamp(20)
    modules = db_csv.stamp(chance.randint(1, 19)) + db_csv.cable_block(db_csv.leaf(0), 1, 1)
    (directory / "ibdiagnet2.cables").write_text(modules)
    return capture.case(note=True)
