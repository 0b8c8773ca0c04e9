"""Made-up output of ibdiagnet: sections as lists of rows, which a test may change before it writes them."""
from collections import defaultdict

ERRORS = (
    "SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors "
    "PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors "
    "LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait"
).split()
TRAFFIC = "PortXmitData PortRcvData PortXmitPkts PortRcvPkts".split()
NDR = {"LinkSpeedActv": 2052, "LinkSpeedEn": 3845, "LinkSpeedSup": 3845}
LINK = {"LinkWidthActv": 2, "LinkWidthEn": 19, "LinkWidthSup": 19, **NDR, "PortState": 4, "PortPhyState": 5, "NMTU": 5}
M_KEY = "0x00005ec2e75ec2e7"


def guid(number):
    return f"0x{number:016x}"


def leaf(number):
    return guid(0x0002C90300A00000 + number)


def host(number):
    return guid(0x0002C90300100000 + number)


class Database(defaultdict):
    def __init__(self):
        super().__init__(list)
        self.top = "# This file was made up\n\n"

    def row(self, section, node, port=None):
        (found,) = [
            row
            for row in self[section]
            if row.get("NodeGUID", row.get("NodeGuid")) == node and row.get("PortNum", row.get("PortNumber")) == port
        ]
        return found

    def rows(self, section, node):
        return [row for row in self[section] if node in row.values()]

    def text(self):
        lines = [self.top]
        for name, rows in self.items():
            lines += [f"START_{name}", ",".join(rows[0]) if rows else "NodeGUID"]
            lines += [",".join(map(str, row.values())) for row in rows]
            lines += [f"END_{name}", "", ""]
        return "\n".join(lines)

    def write(self, folder):
        (folder / "ibdiagnet2.db_csv").write_text(self.text())
        return folder

    def add_node(self, node, name, ports, is_switch):
        self["NODES"].append(
            {"NodeDesc": f'"{name}"', "NumPorts": ports, "NodeType": 1 + is_switch, "NodeGUID": node, "PortGUID": node}
            | {"SystemImageGUID": node, "DeviceID": 0xD2F2 if is_switch else 4129, "VendorID": 713}
        )
        self["NODES_INFO"].append(
            {"NodeGUID": node, "HWInfo_technology": 4, "FWInfo_PSID": f"MT_000000000{int(is_switch)}"}
            | {"FWInfo_Extended_Major": "0x1c", "FWInfo_Extended_Minor": "0x28", "FWInfo_Extended_SubMinor": "0x3e8"}
        )

    def add_port(self, node, port, lid):
        self["PORTS"].append(
            {"NodeGuid": node, "PortGuid": node, "PortNum": port, "MKey": M_KEY, "LID": lid, "CapMsk": 0x4000}
            | {**LINK, "MTUCap": 5, "FECActv": 4, "RetransActv": 0}
        )
        if port == 0:
            return
        place = {"NodeGUID": node, "PortGUID": node, "PortNumber": port}
        errors = dict.fromkeys([*ERRORS, *(name + "Ext" for name in ERRORS)], 0)
        for section, narrow, wide in (("PM_INFO", 2**32 - 1, 49694886603656), ("PM_DELTA", 0, 288)):
            traffic = dict.fromkeys(TRAFFIC, narrow) | {name + "Extended": wide for name in TRAFFIC}
            self[section].append(place | errors | traffic)
        place = {"NodeGuid": node, "PortGuid": node, "PortNum": port}
        self["PHY_DB16"].append(place | {f"field{12 + at}": it for at, it in enumerate((3, 9, 15, 255, 15, 255))})
        self["CABLE_INFO"].append(
            place
            | {"Vendor": '"Acme, Inc."', "PN": '"SR4"', "SN": f'"{serial(node, port)}"', "TypeDesc": '"850 nm VCSEL"'}
            | {"Temperature": '"45C"', "AlarmTemperatureHighThresh": "80C", "AlarmTemperatureLowThresh": "-5C"}
            | {"RX1Power": 1, "TX1Power": 1}
        )

    def add_link(self, one, port, other, other_port, other_lid):
        self.add_port(one, port, 0)
        self.add_port(other, other_port, other_lid)
        self["LINKS"].append({"NodeGuid1": one, "PortNum1": port, "NodeGuid2": other, "PortNum2": other_port})

    def remove_node(self, node):
        for rows in self.values():
            rows[:] = [row for row in rows if node not in row.values()]


def serial(node, port):
    return f"SN{node[-6:]}-{port}"


def healthy(leaves=2, hosts_each=4):
    """NDR leaves in a chain, with the master on the first. Leaf l has LID 1 + l, and host h has LID 1000 + h."""
    database = Database()
    for number in range(leaves):
        database.add_node(leaf(number), f"leaf{number}", hosts_each + 2, True)
        database.add_port(leaf(number), 0, 1 + number)
        for port in range(1, hosts_each + 1):
            at = number * hosts_each + port - 1
            database.add_node(host(at), f"gpu{at:02} mlx5_0", 1, False)
            database.add_link(leaf(number), port, host(at), 1, 1000 + at)
        if number > 0:
            database.add_link(leaf(number - 1), hosts_each + 2, leaf(number), hosts_each + 1, 0)
    database["PORTS"][0]["CapMsk"] |= 2
    database["SM_INFO"].append({"NodeGUID": leaf(0), "PortNumber": 0, "Sm_Key": M_KEY, "SmState": 3, "Priority": 15})
    return database


def cable_block(node, port, lid, received=("0.900 mW, -0.458 dBm",) * 4, number=None):
    """One port of a .cables file."""
    lines = ["-" * 55, f"Port={port} Lid=0x{lid:04x} GUID={node} Port Name=some/U1/P{port}", "-" * 55]
    lines += ["Vendor: Acme", "PN: SR4", f"SN: {number or serial(node, port)}", "Length: NA", "Type: 850 nm VCSEL"]
    lines += [f"RX{lane} Power: {power}" for lane, power in enumerate(received, 1)]
    lines += [f"TX{lane} Power: 1.200 mW, 0.792 dBm" for lane in range(1, 5)]
    lines += ["RXPowerHighThresh: 4", "RXPowerLowThresh: 65530", "DateCode: 24-01-18"]
    return "\n".join(lines) + "\n\n\n"


def stamp(day):
    """The comment that tells the time of a run."""
    return f"# Running timestamp : 2026-01-{day:02} 03:04:05 UTC +0000\n\n"


def add_chassis(database, leaves):
    """Two sound power supplies, four fans and the ASIC's sensor for each leaf."""
    sound = {"IsPresent": "Yes", "IsFRU": "Yes", "DCState": "OK", "AlertState": "No", "FanState": "OK"}
    for node in map(leaf, range(leaves)):
        database["POWER_SUPPLIES"] += [{"NodeGuid": node, "PSUIndex": number, **sound} for number in range(2)]
        for number in range(1, 5):
            database["FANS_SPEED"].append({"NodeGuid": node, "SensorIndex": number, "FanSpeed": 7000 + number})
            database["FANS_THRESHOLDS"].append({"NodeGuid": node, "SensorIndex": number, "MinSpeed": 4000})
        sensor = {"SensorIndex": 0, "SensorName": "asic", "Temperature": 51, "HighThreshold": 105}
        database["TEMPERATURE_SENSORS"].append({"NodeGuid": node, **sensor})
