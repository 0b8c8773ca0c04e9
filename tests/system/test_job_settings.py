"""What a job would use of a RoCE host, by the variables, the files and the defaults of NCCL and UCX."""
import json

import pytest

from lab import execute
from shapes import GEN5, NDR, Host, write

LOSSLESS = {"pfc_mask": 8, "trusts_dscp": True, "dscp": [{"dscp": it, "priority": it // 8} for it in range(64)]}


class Rails:
    """Two rails with PFC on priority 3, whose routable GID has index 1."""

    def __init__(self, folder, gpus=True):
        self.folder, self.host = folder, Host(folder / "sys")
        self.cards = [self.host.adapter(f"mlx5_{n}", NDR, roce=True, bridges=[GEN5] * 3, link=GEN5) for n in (0, 1)]
        for card in self.cards:
            write(self.host.root / "ethernet" / card.netdev, {"settings.json": json.dumps(LOSSLESS)})
            if gpus:
                self.host.gpu_beside(card)

    def findings(self, check, **variables):
        environment = {"HOME": str(self.folder), **variables}
        run = execute(f"ibdoctor --json --local --only {check} --sysfs-root sys", env=environment, cwd=self.folder)
        assert check in run.json["checked"]
        return [(each["severity"], each["evidence"] + " " + each["next_step"]) for each in run.json["findings"]]


def only(findings, severity, *words):
    return len(findings) == 1 and findings[0][0] == severity and all(word in findings[0][1] for word in words)


def test_the_default_class_is_judged(tmp_path):
    assert only(Rails(tmp_path / "a").findings("lossless-class"), "warning", "TOS 0 from the default of NCCL_IB_TC")
    assert only(Rails(tmp_path / "b", gpus=False).findings("lossless-class"), "note", "NCCL_IB_TC")

    rails = Rails(tmp_path / "c")
    assert rails.findings("lossless-class", NCCL_IB_TC="106") == []
    assert rails.findings("lossless-class", NCCL_IB_DISABLE="1") == []
    assert only(rails.findings("lossless-class", NCCL_IB_TC="106", NCCL_IB_FIFO_TC="192"), "warning", "FIFO_TC")


@pytest.mark.parametrize(
    "files, variables, blamed",
    [
        ({".nccl.conf": "# site\r\nNCCL_IB_GID_INDEX=7\r\nNCCL_IB_GID_INDEX=1\r"}, {}, ".nccl.conf"),
        ({".nccl.conf": "NCCL_IB_GID_INDEX=7"}, {"NCCL_IB_GID_INDEX": "1"}, None),
        ({".nccl.conf": "NCCL_IB_GID_INDEX=7", "own": "NCCL_IB_GID_INDEX=1"}, {"NCCL_CONF_FILE": "own"}, None),
        ({"own": "NCCL_IB_GID_INDEX=0x7 # moved"}, {"NCCL_CONF_FILE": "own"}, "in own"),
        ({".nccl.conf": "export NCCL_IB_GID_INDEX=7\n#NCCL_IB_GID_INDEX=7"}, {}, None),
        ({"ucx.conf": "[site]\nUCX_IB_GID_INDEX = 1\nUCX_IB_GID_INDEX = 7 ; moved"}, {}, "ucx.conf"),
        ({"ucx.conf": "[other]\nCPU model=Other\nUCX_IB_GID_INDEX=7"}, {}, None),
        ({"etc/ucx.conf": "UCX_IB_GID_INDEX=7"}, {"UCX_CONFIG_DIR": "etc"}, "etc/ucx.conf"),
    ],
)
def test_the_libraries_files_are_read_as_they_read_them(tmp_path, files, variables, blamed):
    rails = Rails(tmp_path)
    write(tmp_path, files)
    findings = rails.findings("job-gid", **variables)
    assert only(findings, "critical", "=7", blamed) if blamed else findings == []


@pytest.mark.parametrize(
    "variable, devices, is_used",
    [
        *[("NCCL_IB_HCA", names, False) for names in ("=mlx5_0", "^mlx5_1", "mlx5_0:1", "mlx5_0,mlx5_1:2", "=mlx5")],
        *[("NCCL_IB_HCA", devices, True) for devices in ("mlx5", "^=mlx5", "mlx5_1:1", "")],
        *[("UCX_NET_DEVICES", devices, False) for devices in ("mlx5_0:1", "^mlx5_1:1")],
        *[("UCX_NET_DEVICES", devices, True) for devices in ("all", "mlx5_[0-1]:1")],
    ],
)
def test_only_the_devices_that_a_library_takes_must_have_its_index(tmp_path, variable, devices, is_used):
    rails = Rails(tmp_path)
    write(rails.cards[0].port, {"gids/3": "::ffff:10.9.9.9", "gid_attrs/types/3": "RoCE v2"})
    findings = rails.findings("job-gid", **{variable: devices, variable.split("_")[0] + "_IB_GID_INDEX": "3"})
    assert only(findings, "critical", "mlx5_1") if is_used else findings == []


def test_indexes_that_differ_are_a_note_while_the_library_chooses(tmp_path):
    rails = Rails(tmp_path)
    write(rails.cards[1].port, {"gids/1": "::", "gids/5": "::ffff:10.9.9.9", "gid_attrs/types/5": "RoCE v2"})
    assert only(rails.findings("job-gid"), "note", "no one index")


@pytest.mark.parametrize(
    "address, variables, advice",
    [
        ("2001:db8::1", {}, "NCCL_IB_ADDR_FAMILY=AF_INET6"),
        ("2001:db8::1", {"NCCL_IB_ADDR_FAMILY": "AF_INET6"}, None),
        ("2001:db8::1", {"NCCL_IB_GID_INDEX": "1"}, None),
        ("::ffff:10.1.0.1", {"NCCL_IB_ADDR_FAMILY": "AF_INET6"}, "NCCL_IB_ADDR_FAMILY=AF_INET"),
        ("::ffff:10.1.0.1", {"NCCL_IB_ADDR_RANGE": "10.2.0.0/16"}, "NCCL_IB_ADDR_RANGE"),
        ("::ffff:10.1.0.1", {"NCCL_IB_ADDR_RANGE": "10.0.0.0/14"}, None),
    ],
)
def test_the_gid_that_nccl_finds_by_itself(tmp_path, address, variables, advice):
    rails = Rails(tmp_path)
    for card in rails.cards:
        write(card.port, {"gids/1": address})
    findings = rails.findings("job-gid", **variables)
    assert only(findings, "warning", "GID 0", advice) if advice else findings == []


@pytest.mark.parametrize(
    "parent_has_address, index, blamed", [(False, None, True), (True, None, False), (True, "3", True)]
)
def test_a_rail_on_a_vlan_has_the_vlans_mtu(tmp_path, parent_has_address, index, blamed):
    rails = Rails(tmp_path)
    card = rails.cards[0]
    write(rails.host.net / "vlan7", {"mtu": 1500, "uevent": "DEVTYPE=vlan"})
    (rails.host.net / "vlan7" / f"lower_{card.netdev}").symlink_to(f"../{card.netdev}")
    write(card.port, {"gids/3": "::ffff:10.7.0.1", "gid_attrs/types/3": "RoCE v2", "gid_attrs/ndevs/3": "vlan7"})
    write(card.port, {} if parent_has_address else {"gids/1": "::"})

    findings = rails.findings("roce-mtu", **({"NCCL_IB_GID_INDEX": index} if index else {}))
    assert only(findings, "warning", "vlan7 has MTU 1500") if blamed else findings == []
