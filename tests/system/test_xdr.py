"""XDR: switches of four ASICs with a ring among them, and cables with a link on each plane. In files, and live."""
import pytest

from lab import Fabric, execute
from route_cases import routed
from shapes import Cabling, write, xdr_tree
from test_real_forms import alarms, doctor

SIZES = [(2, 2, 1), (3, 4, 2), (4, 3, 2)]  # leaves, hosts on each, spines
PLAN = "A-Node,A-Port,Z-Node,Z-Port\n"


def saved(folder, fabric, name="now"):
    write(folder, {name: fabric.text()})
    return folder / name


def host(fabric, number):
    return next(node for node in fabric.nodes if node.name.startswith(f"gpu{number:02} "))


def label(port):
    return f"sw{(port + 1) // 2}p{2 - port % 2}" if port < 145 else f"FNMP{port}"


def net_dump(fabric):
    """It gives all planes of an adapter one label."""
    text = ""
    for node in (node for node in fabric.nodes if node.is_switch):
        text += f'"{node.name}", Mellanox, {node.guid:#x}, LID {node.lid}\n'
        text += "# : IB# : Sta : PhysSta : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor Description\n"
        for port, (peer, far, rate) in sorted(node.cables.items()):
            link = f"ACT : LINK UP : 1x : {200 if 'XDR' in rate else 50} : {peer.guid:#x}"
            far_end = f'{label(far) if peer.is_switch else 1} : {peer.lid} : "{peer.name}"'
            text += f"{label(port)} : {port} : {link} : {far_end}\n"
    return text


def routes_by_plane(fabric):
    """Each ASIC routes only the LIDs that its own plane has."""
    tables = {node: {node: 0} for node in fabric.nodes if node.is_switch}
    for number, target in enumerate(node for node in fabric.nodes if not node.is_switch):
        for leaf, port, _ in target.cables.values():
            tables[leaf][target] = port
            uplinks = [far for near, far in leaf.cables.items() if far[0].is_switch and near < 145]
            for spine, down, _ in uplinks[:: 1 if number % 2 else -1]:
                tables[spine][target] = down
            for other, _, _ in (far for near, far in uplinks[0][0].cables.items() if near < 145):
                if other is not leaf:
                    ups = [near for near, far in other.cables.items() if far[0].is_switch and near < 145]
                    tables[other][target] = ups[number % len(ups)]
    return tables


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("form", [Cabling.text, net_dump])
def test_the_ring_is_no_slow_link_and_no_cable(tmp_path, size, form):
    write(tmp_path, {"now": form(xdr_tree(*size))})
    assert doctor(f"--load-cache {tmp_path}/now").ok().json["findings"] == []

    rows = execute(f"ibtopo plan --load-cache {tmp_path}/now").ok().out
    assert len(rows.splitlines()) == 1 + size[0] * (size[1] + 2 * size[2])
    assert "leaf01,Port sw1p1,gpu01 mlx5_0,Port 1,4X XDR" in rows

    write(tmp_path, {"plan": rows})
    run = doctor(f"--load-cache {tmp_path}/now --expect {tmp_path}/plan").ok()
    assert run.json["findings"] == [] and run.json["plans"][0]["agree"] == len(rows.splitlines()) - 1


@pytest.mark.parametrize("size, plane", zip(SIZES, (1, 2, 4)))
def test_a_lost_plane_loses_no_route(tmp_path, size, plane):
    fabric = xdr_tree(*size)
    fabric.unplug(host(fabric, 2), plane)
    assert alarms(doctor(routed(tmp_path, fabric, routes_by_plane(fabric)))) == [("plane-lost", "gpu02 mlx5_0")]


@pytest.mark.parametrize("size, plane", zip(SIZES, (1, 2, 4)))
@pytest.mark.parametrize("form", [Cabling.text, net_dump])
def test_a_lost_plane_is_one_finding_whatever_is_expected(tmp_path, size, plane, form):
    fabric = xdr_tree(*size)
    write(tmp_path, {"then": form(fabric)})
    write(tmp_path, {"plan": execute(f"ibtopo plan --load-cache {tmp_path}/then").ok().out})
    fabric.unplug(host(fabric, 2), plane)
    write(tmp_path, {"now": form(fabric)})

    for expected in ("", f"--expect {tmp_path}/then", f"--expect {tmp_path}/plan"):
        run = doctor(f"--load-cache {tmp_path}/now {expected}")
        assert alarms(run) == [("plane-lost", "gpu02 mlx5_0")] and "3 of 4 planes" in run.out


@pytest.mark.parametrize("size, plane", zip(SIZES, (0, 1, 3)))
def test_a_cable_between_switches_can_lose_a_plane_too(tmp_path, size, plane):
    fabric = xdr_tree(*size)
    then = saved(tmp_path, fabric, "then")
    fabric.unplug(fabric.leaves[1][plane], size[1] + 1)

    for expected in ("", f"--expect {then}"):
        run = doctor(f"--load-cache {saved(tmp_path, fabric)} {expected}")
        assert [check for check, _ in alarms(run)] == ["plane-lost"] and label(size[1] + 1) in run.out


def swap_hosts(fabric):
    one, other = host(fabric, 1), host(fabric, 2)
    for plane in range(1, 5):
        (asic, near, rate), (_, far, _) = one.cables[plane], other.cables[plane]
        fabric.join(one, plane, asic, far, rate)
        fabric.join(other, plane, asic, near, rate)


def move_host(fabric):
    for plane in range(1, 5):
        asic = host(fabric, 1).cables[plane][0]
        fabric.unplug(host(fabric, 1), plane)
        fabric.join(host(fabric, 1), plane, asic, 77, "1xXDR")


def pull_uplink(fabric):
    for asic in fabric.leaves[0]:
        fabric.unplug(asic, max(port for port in asic.cables if port < 145))


@pytest.mark.parametrize(
    "change, check", [(swap_hosts, "cable-swapped"), (move_host, "cable-moved"), (pull_uplink, "cable-missing")]
)
@pytest.mark.parametrize("expected", ["then", "plan"])
def test_a_wrong_cable_is_one_finding_and_one_row_of_work(tmp_path, change, check, expected):
    fabric = xdr_tree(3, 4, 2)
    write(tmp_path, {"plan": execute(f"ibtopo plan --load-cache {saved(tmp_path, fabric, 'then')}").ok().out})
    change(fabric)

    options = f"--load-cache {saved(tmp_path, fabric)} --expect {tmp_path}/{expected}"
    assert [found for found, _ in alarms(doctor(options))] == [check]
    assert len(execute(f"ibdoctor --csv {options}").out.splitlines()) == 2 + (change is swap_hosts)


@pytest.mark.parametrize(
    "rows",
    [
        ["leaf01,sw1p2,gpu02,mlx5_0"],
        ["LEAF01,1/2,gpu02,"],
        ["leaf01,2,gpu02 mlx5_0,Port 1"],
        [f"MF0;leaf01:Q3400_RA/U{plane},Port 2,gpu02 mlx5_0,Port {plane}" for plane in range(1, 5)],
    ],
)
def test_the_ways_to_write_a_cable_in_a_plan(tmp_path, rows):
    write(tmp_path, {"plan": PLAN + "\n".join(rows)})
    run = doctor(f"--load-cache {saved(tmp_path, xdr_tree(2, 2))} --expect {tmp_path}/plan").ok()
    assert run.json["plans"][0]["agree"] == len(rows) and "no plan mentions 7 cables" in run.out


@pytest.fixture(scope="module")
def q3400():
    cabling = xdr_tree(2, 2, share_lids=False)
    adapters = [node for node in cabling.nodes if not node.is_switch]
    with Fabric(cabling.text()) as fabric:
        fabric.cabling = cabling
        fabric.first_lids = {node.lid + plane: node.lid + 1 for node in adapters for plane in range(1, 5)}
        yield fabric


def live(fabric, command, **options):
    with fabric.firmware("q3400", first_lids=fabric.first_lids, **options):
        return fabric.ours(command + " --json -t 200")


DOCTOR = "ibdoctor --window 1ms --skip host"


def test_a_walk_reaches_every_plane_through_the_ring(q3400):
    run = live(q3400, DOCTOR + " --cables").ok()
    assert run.json["findings"] == [] and "12 switches, 4 adapters" in run.json["summary"] and run.wire["sets"] == 0

    cables = live(q3400, "ibcable").ok().json["cables"]
    assert len([each for each in cables if each["up"]]) == 8


@pytest.mark.parametrize("planes", [[1], [2], [3, 4]])
def test_errors_are_read_on_every_plane(q3400, planes):
    errors = {(host(q3400.cabling, 3).lid + 1, plane): 40 for plane in planes}
    run = live(q3400, DOCTOR, errors=errors)
    assert alarms(run) == [("link-errors", "gpu03 mlx5_0")]
    assert sorted(each["at"]["port"] for each in run.json["findings"][0]["facts"]["counts"]) == planes
    assert [each["port"] for each in live(q3400, "ibqueryerrors", errors=errors).json["ports"]] == planes


def test_planes_that_the_firmware_will_not_count_are_not_judged(q3400):
    run = live(q3400, DOCTOR, only_first_plane=True).ok()
    (coverage,) = [each for each in run.json["coverage"] if each["check"] == "link-errors"]
    assert run.json["findings"] == [] and coverage["total"] - coverage["judged"] == 12
    assert live(q3400, "ibqueryerrors", only_first_plane=True).ok().json["complete"]


@pytest.mark.parametrize("lacking", [[], [0x5002]], ids=["asked", "by model"])
@pytest.mark.parametrize("port, plane", [(1, 1), (1, 4), (2, 3)])
def test_each_asic_has_one_lane_of_the_module(q3400, port, plane, lacking):
    received = [250 if lane == 4 * (port - 1) + plane - 1 else 900 for lane in range(8)]
    ports = {
        (asic.lid, each): {"tx": [1200] * 8, "rx": received, "lanes": [4 * (each - 1) + number]}
        for number, asic in enumerate(q3400.cabling.leaves[0])
        for each in (1, 2)
    }
    (finding,) = live(q3400, DOCTOR + " --cables", ports=ports, lacking=lacking).json["findings"]
    assert (finding["check"], finding["place"][0]["label"]) == ("cable-light", label(port))
    assert f"lane {plane} receives" in finding["evidence"]


@pytest.mark.parametrize("plane", [1, 3, 4])
def test_an_adapter_shows_all_four_lanes_and_its_worst_plane(q3400, plane):
    ports = {(host(q3400.cabling, 2).lid + 1, plane): {"raw": (2, 4)}}
    (cable,) = live(q3400, "ibcable leaf01 sw1p2", ports=ports).ok().json["cables"]
    assert len(cable["ends"][1]["module"]["lanes"]) == 4 and cable["ends"][1]["ber"]["raw"] == 2e-4
