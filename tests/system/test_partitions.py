"""Partitions as OpenSM sets them from its own partitions.conf."""
import re

import pytest

import db_csv
from lab import Fabric, execute
from shapes import rail_tree

TREE = rail_tree(racks=2, rails=2, hosts=4, spines=2)
PORTS = {node.name: f"{node.guid + 1:#x}" for node in TREE.nodes if not node.is_switch}


def members(hosts, kind, rails=(0, 1)):
    return ", ".join(f"{PORTS[f'gpu{host} mlx5_{rail}']}={kind}" for host in hosts for rail in rails)


# OpenSM and the tools run on gpu1. gpu5 has one rail in the tenant's partition, and gpu8 none.
PARTITIONS = f"""
Default=0x7fff : ALL=limited, SELF=full, ALL_SWITCHES=full;
tenant=0x0012 : {members([2, 3, 4], "full")}, {members([5], "full", [0])}, {members([6, 7], "limited")};
other=0x0034 : {members([8], "full")};
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    path = tmp_path_factory.mktemp("partitions") / "partitions.conf"
    path.write_text(PARTITIONS)
    own_node = f"H-{int(PORTS['gpu1 mlx5_0'], 16) - 1:016x}"
    with Fabric(TREE.text(), FABRIC_SM_OPTIONS=f"-P {path}", SIM_HOST=own_node) as fabric:
        yield fabric


def findings(fabric, hosts, options=""):
    run = fabric.ours(f"ibdoctor --json --window 1ms --only partitions --hosts {hosts} {options}")
    assert run.wire["sets"] == 0 and run.json["complete"]
    return [(each["check"], each["severity"], each["evidence"]) for each in run.json["findings"]]


def test_each_partition_has_its_members(site):
    assert site.ours("ibtopo partitions").ok().out == (
        "0x0012\n    full: gpu[2-5]\n    limited: gpu[6-7]\n    not on all their ports: gpu5\n"
        "0x0034\n    full: gpu8\n    limited: none\n"
        "0x7fff (the default partition)\n    full: gpu1\n    limited: gpu[2-8]\n    not on all their ports: gpu1\n"
    )
    assert site.ours("ibtopo partitions --json").json["partitions"][0]["limited"] == ["gpu6", "gpu7"]


def test_hosts_that_can_talk_are_no_finding(site):
    assert findings(site, "gpu[2-4,6]") == []


def test_a_host_of_another_tenant_is_named_also_from_a_bundle(site):
    found = findings(site, "gpu[2-4,8]", "--bundle job.gz")
    assert [each[:2] for each in found] == [("pkey-unshared", "critical")]
    assert found[0][2].endswith("gpu8 has 0x7fff, 0x8034, while gpu[2-4] have 0x7fff, 0x8012")
    from_the_bundle = execute("ibdoctor --json --load-cache job.gz", cwd=site.directory).json["findings"]
    assert from_the_bundle[0]["evidence"] == found[0][2]


def test_two_limited_members_cannot_talk(site):
    ((_, _, evidence),) = findings(site, "gpu[2-4,6-7]")
    assert "gpu[6-7] have 0x0012, 0x7fff, while gpu[2-4]" in evidence


def test_a_rail_outside_the_partition_is_named(site):
    ((check, severity, evidence),) = findings(site, "gpu[2-5]")
    assert (check, severity) == ("pkey-rails", "warning") and '"gpu5 mlx5_1" has 0x7fff;' in evidence


def test_a_switch_port_that_has_lost_a_key_is_named(site):
    """ibsim's switches enforce nothing, so this is a warning."""
    lost = """
        def amend(request, answer):
            if request.attribute == 0x16 and request.route == bytes([1]) and request.modifier == 5 << 16:
                return answer.replace(bytes([0x80, 0x12]), bytes(2))
            return answer"""
    with site.firmware(lost):
        ((check, severity, evidence),) = findings(site, "gpu[2-4]")
    assert (check, severity) == ("pkey-switch-port", "warning") and "lacks its adapter's 0x8012" in evidence


def test_saquery_selects_tables_by_key(site):
    def tables(run):
        return run.ok().out.split("PKeyTableRecord dump:\n")[1:]

    wanted = [table for table in tables(site.stock("saquery PKTR --smkey 1")) if re.search(r"0x[08]034", table)]
    assert len(wanted) == 4 and tables(site.ours("saquery PKTR --smkey 1 --pkey 0x34")) == wanted
    assert "--sl does not select" in site.ours("saquery NR --sl 3").ok().err


def test_ibdiagnets_tables_are_read(tmp_path):
    database = db_csv.healthy(1, 3)
    for host, key, full in ((0, 0x7FFF, 1), (1, 0x7FFF, 0), (1, 0x12, 1)):
        place = {"NodeGUID": db_csv.host(host), "PortGUID": db_csv.host(host), "LocalPortNum": 1}
        database["PKEY"].append(place | {"BlockNum": 0, "Index": 0, "PKey": hex(key), "Membership": full})

    run = execute(f"ibtopo partitions --json --load-cache {database.write(tmp_path)}")
    found = [(each["pkey"], each["full"], each["limited"]) for each in run.json["partitions"]]
    assert found == [("0x0012", ["gpu01"], []), ("0x7fff", ["gpu00"], ["gpu01"])]
    assert run.status == 1 and re.search("lack 1 port .*gpu02", run.err)
