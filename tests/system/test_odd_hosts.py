"""Hosts that are harder than most: bonds, cards on two links, storage cards, and other makers' drivers."""
import gzip
import shutil
import sqlite3
from random import Random

import pytest

from lab import execute
from roce_cases import RoceSite
from shapes import EDR, GEN4, GEN5, HDR, NDR, Host, set_link, write
from test_job_settings import Rails
from test_real_forms import alarms, local


class Bonded:
    def __init__(self, folder):
        self.folder, self.host = folder, Host(folder / "sys")
        self.host.bond("mlx5_bond_0", HDR, members=("eth80", "eth81", "eth82"))

    def sample(self, **members):
        """Each member with its CRC errors, which are also its losses of carrier, and the time that it was paused."""
        for name in ("eth80", "eth81", "eth82"):
            link = self.host.net / "bond0" / f"lower_{name}"
            link.unlink(missing_ok=True)
            if name in members:
                link.symlink_to(f"../{name}")
                errors, paused = members[name]
                lines = f"rx_crc_errors_phy: {errors}\nrx_prio3_pause_duration: {paused}"
                write(self.host.root, {f"ethernet/{name}/statistics": lines, f"class/net/{name}/carrier_down_count": 4})

        execute(f"ibcollect --sysfs-root {self.host.root} --db {self.folder}/history.db").ok()
        return local(self.host, "--only counters,roce")

    def stored(self, counter):
        query = "SELECT sum(amount) FROM event JOIN counter ON counter.id = counter WHERE kind = 'grew' AND name = ?"
        return sqlite3.connect(self.folder / "history.db").execute(query, [counter]).fetchone()[0] or 0


@pytest.mark.parametrize(
    "now, new_errors",
    [
        ({"eth80": (2000, 0)}, 0),
        ({"eth80": (2000, 0), "eth81": (700, 0), "eth82": (9000, 10**9)}, 0),
        ({"eth80": (2003, 0), "eth82": (9000, 0)}, 3),
        ({"eth80": (2003, 0), "eth81": (704, 0)}, 7),
    ],
)
def test_a_bond_is_counted_by_member(tmp_path, now, new_errors):
    bond = Bonded(tmp_path)
    bond.sample(eth80=(2000, 0), eth81=(700, 0))
    counts = [each["facts"].get("amount") for each in bond.sample(**now).json["findings"] if each["severity"] != "note"]
    assert counts == [new_errors] * bool(new_errors)
    assert (bond.stored("eth_crc_errors"), bond.stored("eth_link_downs")) == (new_errors, 0)


def test_a_bonds_members_are_paused_side_by_side(tmp_path):
    bond = Bonded(tmp_path)
    bond.sample(eth80=(0, 0), eth81=(0, 0))
    (finding,) = bond.sample(eth80=(0, 30_000_000), eth81=(0, 20_000_000)).json["findings"]
    assert finding["facts"]["amount"] == bond.stored("eth_rx_paused_usec_prio3") == 30_000_000


@pytest.mark.parametrize(
    "name, frames, found, reasons",
    [
        ("tx_priority_3_xoff.nic", 9_000_000, ["time-paused"], []),
        ("mac_rx_pfc_pri3_pkt_num", 9_000_000, ["time-paused"], []),
        ("tx_priority_3_xoff.nic", 50_000, [], ["no_pause_time"]),
        ("link_xoff_rx.nic", 0, [], []),
    ],
)
def test_pauses_that_the_driver_does_not_time(tmp_path, name, frames, found, reasons):
    host = Host(tmp_path)
    card = host.adapter("irdma0", EDR, roce=True, driver="ice")
    for step in (0, 1):
        write(tmp_path / "ethernet" / card.netdev, {"statistics": f"{name}: {frames * step}"})
        run = local(host)

    (coverage,) = [each for each in run.json["coverage"] if each["check"] == "time-paused"]
    assert [check for check, _ in alarms(run)] == found and [each["reason"] for each in coverage["reasons"]] == reasons


def test_broadcoms_roce_pause_storms(tmp_path):
    site = RoceSite(Random(1), tmp_path)
    site.count(continuous_pause_events=0, continuous_roce_pause_events=2)
    assert [check for check, _ in alarms(site.case().run())] == ["pause-storm"]


@pytest.mark.parametrize(
    "slots, blamed",
    [
        ([GEN4, GEN4], []),
        ([GEN5, GEN5], []),
        ([GEN4, (8, 16, 8, 16)], ["mlx5_1"]),
        ([(16, 8, 16, 8)] * 2, ["mlx5_0", "mlx5_1"]),
        ([GEN5, GEN4], ["mlx5_1"]),
    ],
)
def test_a_card_on_two_links_is_judged_on_each(tmp_path, slots, blamed):
    host = Host(tmp_path)
    for number, slot in enumerate(slots):
        card = host.adapter(f"mlx5_{number}", NDR, bridges=[slot])
        set_link(card.pci, (*slot[:2], 32, 16))
        write(card.device, {"sys_image_guid": "0002:c903:0050:0010"})
    assert [name.split()[-1] for _, name in alarms(local(host, "--only pcie-link"))] == blamed


def with_storage(folder, board, gpus, subnet, storage_first=False):
    """Eight rails, and a storage card of their rate."""
    host = Host(folder)
    numbers = range(1, 9) if storage_first else range(8)
    host.rails = [host.adapter(f"mlx5_{number}", NDR, bridges=[GEN5] * 3, link=GEN5) for number in numbers]
    storage = host.adapter(f"mlx5_{0 if storage_first else 8}", NDR, board=board, bridges=[GEN5] * 3, link=GEN5)
    write(storage.port, {"sm_lid": subnet})
    for rail in host.rails * gpus:
        host.gpu_beside(rail)
    return host


@pytest.mark.parametrize(
    "board, gpus, subnet", [("MT_0000000838", False, 1), ("MT_0000000838", True, 1), (None, True, 1), (None, False, 77)]
)
def test_a_storage_card_does_not_stand_in_for_a_rail(tmp_path, board, gpus, subnet):
    host = with_storage(tmp_path, board, gpus, subnet)
    assert local(host, "--ports 8 --only port-down").ok().json["findings"] == []

    shutil.rmtree(host.rails[3].device)
    run = local(host, "--ports 8 --only port-down")
    assert run.status == 2 and "mlx5_8 is taken for a storage card" in run.json["findings"][0]["evidence"]
    assert local(host, "--ports 8 --only port-down --role mlx5_8:rail").status == 0


def test_a_card_of_another_kind_is_a_rail_beside_its_own_gpu_and_in_doubt_without(tmp_path):
    host = with_storage(tmp_path / "gpus", "MT_0000000838", True, 1)
    shutil.rmtree(host.adapters[-1].device)
    write(host.rails[3].device, {"board_id": "MT_0000000838"})
    assert local(host, "--ports 8 --only port-down").ok().json["findings"] == []

    host = with_storage(tmp_path / "plain", "MT_0000000838", False, 1, storage_first=True)
    shutil.rmtree(host.rails[7].device)
    run = local(host, "--ports 8 --only port-down")
    assert "if it is for storage, a rail is missing" in run.out and "role_unsure" in run.out


@pytest.mark.parametrize(
    "maker, product, is_virtual", [("QEMU", "KVM", 1), ("Amazon EC2", "c7g.metal", 0), ("X", "Y", 0)]
)
def test_a_virtual_machine_is_known_by_its_maker(tmp_path, maker, product, is_virtual):
    rails = Rails(tmp_path)
    write(rails.host.root / "class/dmi/id", {"sys_vendor": maker, "product_name": product})
    local(rails.host, f"--bundle {tmp_path}/bundle")
    saved = gzip.decompress((tmp_path / "bundle").read_bytes()).replace(b": ", b":")
    assert (b'"is_virtual_machine":true' in saved) == is_virtual


HNS3 = """mac_tx_total_oct_num: 4000
mac_rx_total_oct_num: 8000
mac_tx_total_pkt_num: 7
mac_rx_fcs_err_pkt_num: 5000000"""


@pytest.mark.parametrize("hw_counters", [{}, {"rx_pkt": 3, "tx_pkt": 4, "rx_err_pkt": 9}])
def test_a_huawei_port_has_counters_in_every_tool(tmp_path, hw_counters):
    card = Host(tmp_path).adapter("hns_0", EDR, roce=True, driver="hns3")
    shutil.rmtree(card.port / "counters")
    card.count(**hw_counters)
    write(tmp_path, {f"ethernet/{card.netdev}/statistics": HNS3, f"class/net/{card.netdev}/speed": 200_000})

    fields = execute(f"perfquery -x --source sysfs --sysfs-root {tmp_path}").ok().fields
    assert (fields["PortXmitData"], fields["PortRcvData"], fields["eth_crc_errors"]) == ("1000", "2000", "5000000")
    assert fields["PortXmitPkts"] == ("4" if hw_counters else "7")
    assert fields.get("rx_err_pkt") == ("9" if hw_counters else None)

    (port,) = execute(f"ibcollect --json --sysfs-root {tmp_path}").ok().json["ports"]
    assert (port["counters"]["receive_data_bytes"], port["driver_counters"]["eth_crc_errors"]) == (8000, 5_000_000)
    assert port["rate_gbps"] == 200


@pytest.mark.parametrize("roce", [True, False])
def test_extended_counters_on_roce_have_the_drivers_troubles_below_them(tmp_path, roce):
    card = Host(tmp_path).adapter("mlx5_0", HDR, roce=roce)
    card.count(packet_seq_err=41, local_ack_timeout_err=2, rx_read_requests=9)
    command = f"perfquery --source sysfs --sysfs-root {tmp_path}"
    names = list(execute(command + " -x").ok().fields)
    assert (names[-2:] == ["local_ack_timeout_err", "packet_seq_err"]) == roce and "rx_read_requests" not in names
    assert "packet_seq_err" not in execute(command).ok().fields
