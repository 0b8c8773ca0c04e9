"""Made-up hosts, as sysfs trees, and made-up fabrics, as ibnetdiscover saves them."""
import os
from dataclasses import dataclass, field
from pathlib import Path

NDR, HDR, EDR, SDR = "400 Gb/sec (4X NDR)", "200 Gb/sec (4X HDR)", "100 Gb/sec (4X EDR)", "10 Gb/sec (4X SDR)"
GBE25, HDR100 = "25 Gb/sec (1X EDR)", "100 Gb/sec (2X HDR)"
MODELS = {NDR: "MT4129", HDR: "MT4123", EDR: "MT4119", HDR100: "MT4123", GBE25: "MT4127"}
GEN4, GEN5 = (16, 16, 16, 16), (32, 16, 32, 16)  # GT/s, lanes, top GT/s, top lanes


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def set_link(function, figures):
    names = ("current_link_speed", "current_link_width", "max_link_speed", "max_link_width")
    write(function, {name: f"{it}.0 GT/s PCIe" if "speed" in name else it for name, it in zip(names, figures or ())})


def set_acs(bridge, redirects):
    """A configuration space whose second extended capability is ACS."""
    config = bytearray(4096)
    config[0x100:0x104] = (0x148 << 20 | 0x10001).to_bytes(4, "little")
    config[0x148:0x150] = bytes([0x0D, 0, 1, 0, 0x1F, 0, 0x1D if redirects else 0x01, 0])
    write(bridge, {"config": bytes(config)})


@dataclass
class Adapter:
    name: str
    pci: Path
    device: Path
    netdev: str = None

    @property
    def port(self):
        return self.device / "ports/1"

    def unplug(self, phys="2: Polling"):
        write(self.port, {"state": "1: DOWN", "phys_state": phys, "rate": SDR})

    def count(self, **counters):
        write(self.port / "hw_counters", counters)


class Host:
    def __init__(self, root):
        self.root, self.cards, self.adapters = Path(root), 0, []
        self.net = self.root / "class/net"

    def adapter(
        self,
        name,
        rate,
        roce=False,
        up=True,
        model=None,
        board=None,
        beside=None,
        parent=None,
        netdev=None,
        vpd=None,
        bridges=(),
        link=None,
        driver="mlx5_core",
    ):
        """One function of a card. It is `beside` another on its card, or a virtual one of `parent`."""
        number = len(self.adapters) + 1
        if twin := beside or parent:
            pci = twin.pci.parent / f"{twin.pci.name[:-4]}{number if parent else 0:02x}.{number % 7 + 1}"
        else:
            self.cards += 1
            pci = self.root / "devices/pci0000:00"
            for depth, figures in enumerate(bridges):
                pci /= f"0000:{self.cards:02x}:{depth + 1:02x}.0"
                set_link(pci, figures)
            pci /= f"0000:{128 + self.cards:02x}:00.0"
        set_link(pci, link)
        write(pci, {"uevent": f"DRIVER={driver}\nPCI_SLOT_NAME={pci.name}", **({"vpd": vpd} if vpd else {})})
        if parent:
            (pci / "physfn").symlink_to(os.path.relpath(parent.pci, pci))

        model = model or MODELS[rate]
        made = Adapter(name, pci, self.root / "class/infiniband" / name, (netdev or f"eth{number}") if roce else None)
        guid = f"0002:c903:0050:{number * 16:04x}"
        write(
            made.device,
            {
                "node_type": "1: CA",
                "node_guid": guid,
                "sys_image_guid": guid,
                "hca_type": model,
                "board_id": board or "MT_00000" + model[2:],
                "fw_ver": "28.43.1014",
            },
        )
        (made.device / "device").symlink_to(os.path.relpath(pci, made.device))
        write(
            made.port,
            {
                "state": "4: ACTIVE",
                "phys_state": "5: LinkUp",
                "rate": rate,
                "lid_mask_count": 0,
                "link_layer": "Ethernet" if roce else "InfiniBand",
                "lid": hex(0 if roce else number),
                "sm_lid": hex(not roce),
                "gids/0": f"fe80:0000:0000:0000:{guid}",
                "pkeys/0": "0xffff",
                "counters/link_downed": 0,
                "counters/symbol_error": 0,
                "counters/port_rcv_packets": 9 * up,
            },
        )
        write(
            self.root / "class",
            {
                f"infiniband_mad/umad{number}/ibdev": name,
                f"infiniband_mad/umad{number}/port": 1,
                f"infiniband_verbs/uverbs{number}/ibdev": name,
            },
        )
        if roce:
            write(self.net / made.netdev, {"mtu": 9000, "operstate": "up" if up else "down", "flags": "0x1003"})
            for index in range(2 if up else 1):
                write(made.port / "gid_attrs", {f"types/{index}": "RoCE v2", f"ndevs/{index}": made.netdev})
            write(made.port, {"gids/1": f"::ffff:10.{number}.0.1"} if up else {})
        if not up:
            made.unplug("3: Disabled" if roce else "2: Polling")
        self.adapters.append(made)
        return made

    def nvlink_bridge(self, names, marked=2):
        first = None
        for index, name in enumerate(names):
            vpd = b"\x82\x04\x00card\x90\x12\x00VA\x0fMLX:SMDL=SW_MNG\x78" if index < marked else None
            made = self.adapter(name, HDR100, model="MT4129", board="NVD0000000079", beside=first, vpd=vpd)
            first = first or made

    def bond(self, name, rate, members=("eth80", "eth81"), netdev="bond0"):
        made = self.adapter(name, rate, roce=True, netdev=netdev)
        write(self.net / netdev / "bonding", {"slaves": " ".join(members), "mode": "802.3ad 4", "mii_status": "up"})
        for member in members:
            self.set_member(member, "up")
            (self.net / member / "master").symlink_to(f"../{netdev}")
            (self.net / netdev / f"lower_{member}").symlink_to(f"../{member}")
        return made

    def gpu_beside(self, adapter):
        """On another port of the PCIe switch that the adapter is on. The root port above them redirects, as usual."""
        port = adapter.pci.parent.with_name(adapter.pci.parent.name[:-4] + "1f.0")
        gpu = port / adapter.pci.name.replace("0000:8", "0000:c")
        write(gpu, {"class": "0x030200", "vendor": "0x10de"})
        for bridge in (port, adapter.pci.parent, port.parent.parent):
            set_acs(bridge, redirects=bridge == port.parent.parent)
        (self.root / "bus/pci/devices").mkdir(parents=True, exist_ok=True)
        (self.root / "bus/pci/devices" / gpu.name).symlink_to(gpu)
        return gpu

    def set_member(self, member, state):
        write(self.net / member, {"operstate": state, "carrier": int(state == "up"), "bonding_slave/mii_status": state})


@dataclass(eq=False)
class Node:
    name: str
    is_switch: bool
    ports: int
    guid: int
    lid: int
    system: int
    planes: bool = False  # all its ports have one GUID and one LID
    cables: dict = field(default_factory=dict, repr=False)
    device_id: int = 0xD2F2  # of a switch

    @property
    def key(self):
        return f'"{"S" if self.is_switch else "H"}-{self.guid:016x}"'

    def offset(self, port):
        return 0 if self.is_switch or self.planes else port

    def end(self, port):
        return f"[{port}]" + ("" if self.is_switch else f"({self.guid + self.offset(port):x}) ")


class Cabling:
    def __init__(self):
        self.nodes, self.made = [], 0

    def node(self, name, is_switch, ports, system=None, planes=False):
        self.made += 1
        guid = 0x0002C90300600000 + 16 * self.made
        self.nodes.append(Node(name, is_switch, ports, guid, 8 * self.made, system or guid, planes))
        return self.nodes[-1]

    def switch(self, name, ports=64, system=None):
        return self.node(name, True, ports, system)

    def adapter(self, name, *switches, rate="4xHDR", planes=False):
        node = self.node(name, False, len(switches), planes=planes)
        for switch in switches:
            self.cable(node, switch, rate)
        return node

    @staticmethod
    def join(one, near, other, far, rate="4xHDR"):
        one.cables[near], other.cables[far] = (other, far, rate), (one, near, rate)

    def cable(self, one, other, rate="4xHDR"):
        self.join(one, max(one.cables, default=0) + 1, other, max(other.cables, default=0) + 1, rate)

    @staticmethod
    def unplug(node, port):
        peer, far, _ = node.cables.pop(port)
        del peer.cables[far]

    def remove(self, node):
        for port in list(node.cables):
            self.unplug(node, port)
        self.nodes.remove(node)

    def text(self):
        lines = []
        for node in sorted(self.nodes, key=lambda node: not node.is_switch):
            kind, guids, own = "Ca", f"devid=0x1021\ncaguid={node.guid:#x}", ""
            if node.is_switch:
                kind, guids = "Switch", f"devid={node.device_id:#x}\nswitchguid={node.guid:#x}({node.guid:x})"
                own = f" enhanced port 0 lid {node.lid} lmc 0"
            lines += ["vendid=0x2c9", f"sysimgguid={node.system:#x}", guids]
            lines.append(f'{kind}\t{node.ports} {node.key}\t\t# "{node.name}"{own}')
            for port, (peer, far, rate) in sorted(node.cables.items()):
                own = "" if node.is_switch else f"lid {node.lid + node.offset(port)} lmc 0 "
                far_end = f'"{peer.name}" lid {peer.lid + peer.offset(far)} {rate}'
                lines.append(f"{node.end(port)}\t{peer.key}{peer.end(far)}\t\t# {own}{far_end}")
            lines.append("")
        return "\n".join(lines)


def managed(name):
    return f"MF0;{name}:MQM8700/U1"


def rail_tree(racks, rails, hosts, spines, storage=0, on_spines=0, label=str):
    """Each rack has a leaf for each rail. Every host also has an adapter on each of `storage` shared leaves."""
    fabric = Cabling()
    fabric.spines = [fabric.switch(label(f"spine{n + 1}")) for n in range(spines)]
    racked = [[fabric.switch(label(f"leaf{rack + 1}{rail}")) for rail in range(rails)] for rack in range(racks)]
    shared = [fabric.switch(label(f"storage{n + 1}")) for n in range(storage)]
    fabric.leaves = sum(racked, [])
    for leaf in fabric.leaves + shared:
        for spine in fabric.spines:
            fabric.cable(leaf, spine)
    for number in range(racks * hosts):
        for index, leaf in enumerate(racked[number // hosts] + shared):
            fabric.adapter(f"gpu{number + 1} mlx5_{index}", leaf)
    for number in range(on_spines):
        fabric.adapter(f"ufm{number + 1} mlx5_0", fabric.spines[number % spines])
    return fabric


def director_tree(directors, racks, empty_boards, hosts=2):
    """Two racks on each line board. The first director has further boards without an outside cable."""
    fabric = Cabling()
    fabric.leaves = [fabric.switch(f"tor{n + 1}") for n in range(racks)]
    for chassis in range(1, directors + 1):
        slots = ["S01", "S02"] + [f"L{n + 1:02}" for n in range(racks // 2 + empty_boards * (chassis == 1))]
        boards = [fabric.switch(f"MF0;core{chassis}:IS5600/{it}/U1", system=0x2C90300700000 + chassis) for it in slots]
        for slot, line in enumerate(boards[2:]):
            for peer in boards[:2] + fabric.leaves[2 * slot : 2 * slot + 2]:
                fabric.cable(line, peer)
    for number in range(racks * hosts):
        fabric.adapter(f"node{number + 1} HCA-1", fabric.leaves[number // hosts])
    return fabric


def xdr_tree(leaves, hosts, spines=1, planes=4, share_lids=True):
    """Q3400 switches, each with the ring among its ASICs."""
    fabric = Cabling()
    names = [f"spine{n + 1:02}" for n in range(spines)] + [f"leaf{n + 1:02}" for n in range(leaves)]
    chassis = [
        [fabric.switch(f"MF0;{name}:Q3400_RA/U{asic + 1}", 149, 0x2C90300700000 + number) for asic in range(planes)]
        for number, name in enumerate(names)
    ]
    for number in range(leaves * hosts):
        leaf = chassis[spines + number // hosts]
        fabric.adapter(f"gpu{number + 1:02} mlx5_0", *leaf, rate="1xXDR", planes=share_lids)
    for leaf in chassis[spines:]:
        for spine in chassis[:spines] * 2:
            for plane in range(planes):
                fabric.cable(leaf[plane], spine[plane], "1xXDR")
    for asics in chassis:
        for plane, asic in enumerate(asics):
            asic.device_id = 0xD2F4
            if planes > 1:
                fabric.join(asics[plane - 1], 145, asic, 146, "1xHDR")
    fabric.spines, fabric.leaves = chassis[:spines], chassis[spines:]
    return fabric
