"""A fabric and a host with faults of many kinds, for the tests of what the second release has offered and written."""
import json
from contextlib import contextmanager

from lab import Fabric, execute, fattree
from scenes import LEAF, OTHER_SWITCH, SWITCH
from shapes import GBE25, GEN4, HDR, Host, write

LEAF_GUID = "0x" + LEAF[2:]
PLAN = """Cable ID,StartRack,StartU,StartDevice,StartPort,EndDevice,EndPort,Speed
C1,R1,U1,pod00-leaf00,1,node00000 mlx5_0,1,
C2,R1,U1,pod00-leaf00,2,node00001 mlx5_0,1,XDR
C3,R1,U2,pod00-leaf01,1,node00003 mlx5_0,1,
C4,R1,U2,pod00-leaf01,2,node00002 mlx5_0,1,
C5,R2,U1,pod01-leaf00,2,node00006 mlx5_0,1,
C6,R2,U2,spare,1,node00099 mlx5_0,1,
"""
FABRIC_OPTIONS = "--window 1ms --routes --cables --expect plan.csv --db errors.db"
HOST_OPTIONS = "--local --window 1ms --sysfs-root sick --state sick.json"


@contextmanager
def sick_fabric():
    """Eight hosts that differ from their plan, with a dim lane, a stuck counter and errors in the history."""
    with Fabric(fattree(2, 4)) as fabric:
        (fabric.directory / "plan.csv").write_text(PLAN)
        fabric.ours("ibcollect --fabric --db errors.db").ok()
        fabric.plant(LEAF, 3, SymbolErrorCounter=77)
        fabric.plant(LEAF, 4, PortRcvErrors=65535)
        fabric.ours("ibcollect --fabric --db errors.db").ok()

        lid = fabric.lid(LEAF_GUID)
        ports = {(lid, 1): {"rx": [900, 900, 250, 900]}, (lid, 2): {"raw": (2, 4), "celsius": 83}}
        with fabric.firmware("registers", ports=ports):
            yield fabric


def sick_host(directory):
    """Writes the sysfs tree `sick`: RoCE rails that are paused, misrouted or down, a bond, and a virtual function."""
    host = Host(directory / "sick")
    rails = [host.adapter(f"mlx5_{number}", HDR, roce=True, link=GEN4, bridges=[GEN4] * 3) for number in range(4)]
    host.adapter("mlx5_4", HDR, roce=True, model="MT4126", parent=rails[0])
    host.bond("mlx5_bond_0", GBE25)

    def tell(rail, **parts):
        files = {f"{name}.json": json.dumps(part) for name, part in parts.items()}
        write(host.root / "ethernet" / rail.netdev, files)

    def count(amount):
        lines = (f"{name}: {amount}" for name in ("rx_prio3_pause", "rx_prio3_pause_duration", "rx_crc_errors_phy"))
        write(host.root / "ethernet" / rails[0].netdev, {"statistics": "\n".join(lines)})

    settings = {"pfc_mask": 8, "trusts_dscp": True, "dscp": [{"dscp": 26, "priority": 3}], "global_pause": False}
    for number, rail in enumerate(rails, 1):
        ip = {"address": f"10.{number}.0.1", "prefix_bits": 120, "arp_ignore": 0, "arp_filter": 0}
        neighbour = {"name": "leaf", "port": f"e{number}", "max_frame_bytes": 1518 if number == 2 else 9216}
        tell(rail, settings=settings, ip={**ip, "reply_leaves_by": rail.netdev}, neighbour=neighbour)
        write(rail.device, {"tc/1/traffic_class": "Global tclass=106"})
        host.gpu_beside(rail)
    tell(rails[2], settings={**settings, "health": [{"name": "fw_fatal", "in_error": True, "errors": 1}]})

    collect = "ibcollect --sysfs-root sick --host old --db pauses.db"
    count(0)
    execute("ibdoctor " + HOST_OPTIONS, cwd=directory)
    execute(collect, cwd=directory).ok()

    count(10**9)
    rails[3].unplug()
    host.set_member("eth81", "down")
    execute(collect, cwd=directory).ok()


def fading_history(fabric):
    """Writes cables.db in the odd fabric's directory: a lane fades over eight readings, and a module is replaced."""
    fading, replaced = (fabric.lid("0x" + SWITCH[2:]), 3), (fabric.lid("0x" + OTHER_SWITCH[2:]), 2)
    for step in range(8):
        ports = {fading: {"rx": [900, round(900 * 0.8**step), 900, 900]}, replaced: {"serial": f"SPARE{step // 4}"}}
        with fabric.firmware("registers", ports=ports):
            fabric.ours("ibcollect --fabric --cables --cables-every 1ms --db cables.db").ok()
