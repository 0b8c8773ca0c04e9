"""The scoreboard's captures of ibdiagnet, which have port settings, managers and counters without a simulator."""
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
        self.victim = chance.choice([self.leaf_end, self.host_end])

    def change(self, section, end=None, **columns):
        end = end or self.victim
        self.database.row(section, end.guid, end.port).update(columns)

    def case(self, **expected):
        return Case(f"--load-cache {self.database.write(self.directory)}", **expected)

    def case_at_victim(self, **expected):
        return self.case(place=self.victim.name, port=self.victim.port, **expected)


@healthy()
def healthy_capture(chance, directory):
    capture = Capture(chance, directory)
    capture.change("PM_DELTA", PortXmitWaitExt=chance.randrange(1000))
    add_manager(capture, chance, state=STANDBY)
    db_csv.add_chassis(capture.database, capture.leaves)
    return capture.case()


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
