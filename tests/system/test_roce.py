"""The tools on a real kernel's Soft-RoCE."""
import pytest

from lab import Guest

USERS = pytest.mark.parametrize("user", ["", Guest.AS_USER], ids=["root", "user"])


@USERS
def test_ibaddr(guest, user):
    assert guest.run(user + "ibaddr -g 0").ok().out == "GID fe80::ff:fe00:1 \n"
    gids = guest.run(user + "ibaddr --gids --json -C rxe1").ok().json["gids"]
    assert [(gid["index"], gid["ip_address"], gid["roce_version"], gid["netdev"]) for gid in gids] == [
        (0, "fe80::ff:fe00:2", 2, "ve1"),
        (1, "192.0.2.2", 2, "ve1"),
    ]


@USERS
def test_perfquery_matches_the_kernel(guest, user):
    guest.rping()
    run = guest.run(user + "perfquery").ok()
    sent, received = (guest.kernel_counter("rxe0", name) for name in ("sent_pkts", "rcvd_pkts"))
    assert sent > 20 and "source: sysfs hw_counters" in run.out
    assert (int(run.fields["PortXmitPkts"]), int(run.fields["PortRcvPkts"])) == (sent, received)
    assert "SymbolErrorCounter" not in run.fields
    assert int(guest.run(user + "perfquery --hw").ok().fields["rdma_sends"]) == guest.kernel_counter(
        "rxe0", "rdma_sends"
    )
    assert guest.run(user + "perfquery -R").status == 255


def test_a_remote_port_answers_over_roce(guest):
    assert "no performance agent" in guest.run("perfquery --dgid fe80::ff:fe00:2").err
    responder = (
        guest.run(
            """perf_responder rxe1 >ready 2>&1 & echo $!
                             until grep -q . ready; do sleep 0.1; done"""
        )
        .ok()
        .out
    )
    try:
        before = guest.kernel_counter("rxe1", "rcvd_pkts")
        fields = guest.run("perfquery --dgid fe80::ff:fe00:2").ok().fields
        assert (fields["SymbolErrorCounter"], fields["PortXmitData"]) == ("4242", "123456")
        assert guest.kernel_counter("rxe1", "rcvd_pkts") >= before + 2
        assert guest.run("perfquery -x --dgid fe80::ff:fe00:2 1").ok().fields["PortXmitData"] == "9876543210"
        assert guest.run("perfquery -C rxe1 --source mad").ok().fields["SymbolErrorCounter"] == "4242"
        ipv4 = guest.run("perfquery -t 100 --dgid 192.0.2.2")
        assert ipv4.status == 255 and "link-local" in ipv4.err
        assert "as root" in guest.run(Guest.AS_USER + "perfquery --dgid fe80::ff:fe00:2").err
    finally:
        guest.run("kill " + responder).ok()


def test_a_name_too_long_for_libibumad(guest):
    name = "a_name_of_more_than_twenty_characters"
    run = guest.run(
        f"""rdma dev set rxe0 name {name}; perfquery -C {name} --dgid fe80::ff:fe00:2
                        rdma dev set {name} name rxe0"""
    ).ok()
    assert "status 0x000c" in run.err  # the peer's kernel answered


def test_there_is_no_subnet_to_walk(guest):
    run = guest.run("ibnodes")
    assert run.status == 255 and "RoCE, which has no subnet to walk" in run.err and "perfquery" in run.err


@pytest.mark.parametrize(
    "command",
    ["ibstat", "ibstat -p", "ibstat rxe1 1", "ibstatus", "ibstatus rxe1", "ibstatus rxe1:1 rxe0", "ibstatus nope"],
)
def test_as_stock(guest, command):
    ours, stock = guest.run(command), guest.run("/usr/sbin/" + command)
    assert (ours.status, ours.out) == (stock.status, "" if stock.status else stock.out)
    assert bool(stock.status) == (command == "ibstatus nope"), stock.err


@USERS
def test_sweeps_report_the_local_ports(guest, user):
    links = guest.run(user + "iblinkinfo").ok()
    assert "local ports" in links.err and links.out.count("Active/  LinkUp") == 2
    counters = guest.run(user + "ibqueryerrors --counters --json").ok()
    assert counters.json["source"] == "sysfs"
    assert counters.json["ports"][0]["counters"]["transmit_packets"] == guest.kernel_counter("rxe0", "sent_pkts")
    refusal = guest.run(user + "ibnetdiscover")
    assert refusal.status == 255 and "RoCE" in refusal.err


@pytest.mark.parametrize("oui", ["", "-o 0x2c9"])
def test_ibping(guest, oui):
    run = guest.run(
        f""": >serving; ibping -S -v -C rxe1 {oui} 2>serving & until grep -q answering serving; do sleep 0.1; done
            ibping -c 1 {oui} --dgid fe80::ff:fe00:2 && ibping -f -c 20 {oui} --dgid fe80::ff:fe00:2
            kill $!; wait $!"""
    ).ok()
    assert run.out.count("Pong from ") == 1 and "20 packets transmitted, 20 received, 0% packet loss" in run.out
    alone = guest.run("ibping -c 1 -t 100 --dgid fe80::ff:fe00:2 --json").ok().json
    assert (alone["sent"], alone["received"]) == (1, 0) and "ibping -S" in alone["errors"][0]["hint"]


def test_ibdev2netdev_and_a_tool_that_needs_smi(guest):
    assert guest.run("ibdev2netdev").ok().out == "rxe0 port 1 ==> ve0 (Up)\nrxe1 port 1 ==> ve1 (Up)\n"
    run = guest.run("smpquery ni -D 0")
    assert run.status == 255 and "RoCE" in run.err and "use ibstat" in run.err
