"""ibreach: with saved neighbour tables on the simulated fabric, and with the kernel's in the guest."""
import sqlite3
import subprocess

import pytest

from lab import LAB, fattree


def guid(host):
    return 0x0002C90300100001 + 16 * host


def link_address(host):
    return (bytes.fromhex("80000208fe80000000000000") + guid(host).to_bytes(8, "big")).hex(":")


def entry(address, host, state="REACHABLE"):
    return f"{address} dev ib0 lladdr {link_address(host)} {state}\n"


@pytest.fixture
def reach(fresh):
    def run(arguments, *entries, **settings):
        (fresh.directory / "table").write_text("".join(entries))
        return fresh.ours(f"ibreach --state state.db --neighbors table -t 200 {arguments}", **settings)

    return run


def result(run):
    (only,) = run.json["results"]
    assert run.status == (0 if only["verdict"] == "connected" else 1)
    return only


def test_the_chain_and_one_sweep_for_many(reach):
    table = [entry(f"10.0.0.{host}", host) for host in range(1, 20)]
    one = reach("10.0.0.6", *table).ok()
    assert 'switch "pod00-leaf01" (0x0002c90300a00010) port 3' in one.out and "active, 4X HDR" in one.out
    many = reach(" ".join(f"10.0.0.{host}" for host in range(1, 20)), *table).ok()
    assert many.out.count(": connected") == 19 and many.wire["smp"] < 1.5 * one.wire["smp"]


@pytest.mark.parametrize("no_smi", [0, 1])
def test_a_neighbour_entry_is_no_proof(reach, fresh, no_smi):
    fresh.console('Error "H-0002c90300100060"[1] 100')
    found = result(reach("--json 10.0.0.6", entry("10.0.0.6", 6), WIRE_NO_SMI=no_smi))
    assert found["verdict"] == "not_connected"


def test_memory(reach, fresh):
    failed = "10.0.0.6 dev ib0 FAILED\n"
    assert result(reach("--json 10.0.0.6", failed))["verdict"] == "unknown"
    assert reach("--learn", entry("10.0.0.6", 6, "STALE")).ok().out == ""
    found = result(reach("--json 10.0.0.6", failed))
    assert (found["verdict"], found["evidence"]) == ("not_answering_ip", "remembered")

    fresh.console('Unlink "H-0002c90300100060"')
    reach("--learn", entry("10.0.0.6", 6, "STALE")).ok()
    with sqlite3.connect(fresh.directory / "state.db") as state:
        state.execute("UPDATE sighting SET time_ms = time_ms - 3 * 3600000")
    down = "last seen 3 hours ago as 0x0002c90300100061 on pod00-leaf01 port 3, and that port is now down"
    assert down in reach("10.0.0.6", failed).out
    backwards = result(reach(f"--json {guid(6):#x}"))
    assert (backwards["reason"], backwards["addresses"]) == (down, [{"address": "10.0.0.6", "evidence": "remembered"}])

    reach("10.0.0.6", entry("10.0.0.6", 9)).ok()  # the address has moved
    assert result(reach("--json 10.0.0.6", failed))["port"]["name"] == "node00009 mlx5_0"


def test_a_node_guid(reach):
    assert result(reach("--json 0x0002c90300100060"))["guid"] == "0x0002c90300100061"


def test_a_link_local_address_needs_no_entry(reach):
    assert result(reach("--json fe80::202:c903:10:61"))["port"]["name"] == "node00006 mlx5_0"


def test_a_state_file_of_version_1_opens_and_a_foreign_one_is_left_alone(reach, fresh):
    with sqlite3.connect(fresh.directory / "state.db") as state:
        state.executescript(
            """PRAGMA application_id = 0x49425231; PRAGMA user_version = 1;
               CREATE TABLE sighting (address TEXT PRIMARY KEY, guid TEXT NOT NULL, time_ms INTEGER NOT NULL,
                 name TEXT, switch_guid TEXT, switch_name TEXT, switch_port INTEGER) WITHOUT ROWID;
               INSERT INTO sighting VALUES ('10.0.0.1', '0x0000000000000077', 0, 'a', '0x0000000000000088', 'b', 4)"""
        )
    assert "on b port 4, and that switch is not on the fabric" in reach("10.0.0.1").out
    (fresh.directory / "state.db").write_text("notes")
    assert reach("10.0.0.6", entry("10.0.0.6", 6)).status == 2
    assert (fresh.directory / "state.db").read_text() == "notes"


@pytest.fixture(scope="module")
def ipoib(guest, tree):
    """The guest with a small fabric and two IPoIB interfaces. `tree` has compiled the wire for it."""
    module = subprocess.run([LAB / "rdma-guest-module", LAB / "ibstub"], stdout=subprocess.PIPE, text=True, check=True)
    (guest.shared / "ibstub.ko").write_bytes(open(module.stdout.strip(), "rb").read())
    (guest.shared / "small.topo").write_text(fattree(1, 6))
    holder = guest.run(
        f"""set -e; insmod out/ibstub.ko
            for link in ib0:198.51.100 ib0.8001:203.0.113; do
              ip link add ${{link%:*}} type ibstub; ip link set ${{link%:*}} address {link_address(0)} up
              ip address add ${{link#*:}}.1/24 dev ${{link%:*}}
              ip ntable change name arp_cache dev ${{link%:*}} retrans 100 delay_probe 100
            done
            {LAB}/with-fabric out/small.topo bash -c 'export -p >env; echo $$ >holder; exec sleep 999' >&2 &
            until [ -s holder ]; do kill -0 $!; sleep 0.2; done; cat holder"""
    ).ok()
    yield lambda script: guest.run(". ./env; export LD_PRELOAD=; " + script)
    guest.run(f"kill {holder.out.strip()}; ip link delete ib0; ip link delete ib0.8001").ok()


def ask(ipoib, address, before=":"):
    return result(ipoib(f"{before}; . ./env; ibreach --state state.db --json {address}"))


def neighbour(address, host, state, netdev="ib0"):
    return f"ip neigh replace {address} dev {netdev} lladdr {link_address(host)} nud {state}"


def test_from_the_kernel_to_a_pulled_cable(ipoib):
    port = ask(ipoib, "198.51.100.4", neighbour("198.51.100.4", 4, "reachable"))["port"]
    assert (port["peer"]["name"], port["peer"]["port"]) == ("pod00-leaf01", 2)
    pull = """echo 'Unlink "H-0002c90300100040"' >$FABRIC_CONSOLE; ip neigh delete 198.51.100.4 dev ib0"""
    found = ask(ipoib, "198.51.100.4", pull)
    assert (found["verdict"], found["neighbour_state"]) == ("not_connected", "failed")
    assert found["reason"].endswith("on pod00-leaf01 port 2, and that port is now down")


def test_stale_failed_and_moved_entries(ipoib):
    assert ask(ipoib, "198.51.100.5")["verdict"] == "unknown"
    stale = ask(ipoib, "198.51.100.5", neighbour("198.51.100.5", 5, "stale"))
    assert (stale["verdict"], stale["port"]["name"]) == ("not_answering_ip", "node00005 mlx5_0")
    assert ask(ipoib, "198.51.100.5")["evidence"] == "remembered"
    moved = ask(ipoib, "198.51.100.5", neighbour("198.51.100.5", 7, "reachable"))
    assert (moved["verdict"], moved["port"]["name"]) == ("connected", "node00007 mlx5_0")


def test_a_child_interface_a_name_and_this_host(ipoib):
    setup = neighbour("203.0.113.8", 8, "permanent", "ib0.8001") + "; echo 203.0.113.8 node8-ib >>/etc/hosts"
    child = ask(ipoib, "node8-ib", setup)
    assert (child["netdev"], child["port"]["name"]) == ("ib0.8001", "node00008 mlx5_0")
    own = ask(ipoib, "198.51.100.1")
    assert (own["verdict"], own["evidence"], own["port"]["name"]) == ("connected", "own_address", "node00000 mlx5_0")


def test_roce(guest):
    guest.run(
        """set -e; ip netns add peer; ip link add vp0 type veth peer name vp1 netns peer
           ip -n peer address add 10.9.0.2/24 dev vp1; ip -n peer link set vp1 up
           ip address add 10.9.0.1/24 dev vp0; ip link set vp0 up; rdma link add rxe2 type rxe netdev vp0"""
    ).ok()
    run = guest.run("ibreach --json --state roce.db 10.9.0.2 10.9.0.3 192.0.2.2")
    guest.run("rdma link delete rxe2; ip link delete vp0; ip netns delete peer").ok()
    assert [(each["verdict"], each.get("neighbour_state"), each["roce"]["device"]) for each in run.json["results"]] == [
        ("not_answering_rdma", "reachable", "rxe2"),
        ("not_connected", "failed", "rxe2"),
        ("connected", None, "rxe1"),
    ]
    assert run.json["results"][0]["roce"] == {"device": "rxe2", "port": 1, "gid_index": 1, "roce_version": 2}
