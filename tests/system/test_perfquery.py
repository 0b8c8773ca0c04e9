import re

import pytest

LEAF, LEAF_GUID = "S-0002c90300a00040", "0x0002c90300a00040"
HOST_GUID = "0x0002c90300100051"
ERRORS = [
    "SymbolErrorCounter",
    "LinkErrorRecoveryCounter",
    "LinkDownedCounter",
    "PortRcvErrors",
    "PortRcvRemotePhysicalErrors",
    "PortRcvSwitchRelayErrors",
    "PortXmitDiscards",
    "PortXmitConstraintErrors",
    "PortRcvConstraintErrors",
    "LocalLinkIntegrityErrors",
    "ExcessiveBufferOverrunErrors",
    "PortXmitWait",
]


def without_traffic(text):
    return re.sub(r"^(Port(Xmit|Rcv)(Data|Pkts):\.+)\d+$", r"\1N", text, flags=re.M)


def plant_everything(fabric):
    for port in (1, 3):
        fabric.plant(LEAF, port, **{name: port + at for at, name in enumerate(ERRORS)})
        fabric.plant(LEAF, port, "PortRcvErrorDetails", PortLocalPhysicalErrors=5, PortLoopingErrors=port)
        fabric.plant(LEAF, port, "PortXmitDiscardDetails", PortInactiveDiscards=6)
        fabric.plant(LEAF, port, "PortCountersExtended", PortUnicastXmitPkts=2**30 + port)


@pytest.fixture(scope="module")
def names(tree):
    plant_everything(tree)
    return {"sw": tree.lid(LEAF_GUID), "ca": tree.lid(HOST_GUID), "sw_guid": LEAF_GUID, "ca_guid": HOST_GUID}


READS = """
    | -x | -a | -l | -x -a -l | -C ibsim0 -P 1 | {sw} | {sw} 0 | {sw} 1 | {sw} 0x3 | {sw} 255 | {sw} 9 | -x {sw} 3
    | -a {sw} | -a {sw} 1 | -l {sw} | -l -a {sw} | -xla {sw} | -l {sw} 255 | -a {sw} 1-3 | -x -a {sw} 1,3 | {sw} 1,3
    | {sw} 1-3 | {sw} 3-1 | -l {sw} 1,3 | {ca} | {ca} 1 | {ca} 2 | {ca} 255 | -a {ca} | -x -a {ca} | -l -a {ca} | 0
    | abc | 999 | 49152 | -L {sw} 1 | -G {sw_guid} 1 | -G {ca_guid} 1 | -G 0x12 | -l -x -G {sw_guid} 1,2,3
    | -E -G {sw_guid} 1 | -s 1 -G {sw_guid} 1 | -E -a {sw} | -E {sw} 1,3 | -E -a {ca} | -E -x {sw} 1 | -E -D {sw} 1
    | -D {sw} 3 | --oprcvcounters {sw} 1 | --flowctlcounters {sw} 1 | --vloppackets {sw} 1 | --vlopdata {sw} 1
    | --vlxmitflowctlerrors {sw} 1 | --vlxmitcounters {sw} 1 | {sw} 1 --extended --Port=1 | --loop --all {sw}
    | -v -e -y 5 {sw} 1 | -z /nonexistent {sw} 1 | {sw} 1 2 3"""
READS = [line.strip() for line in READS.split("|")[1:]] + [""]
FAILING_READS = "{sw} 9|{sw} 3-1|{ca}|{ca} 2|{ca} 255|0|abc|999|49152|-G 0x12|-E -a {ca}".split("|")
NOT_IN_IBSIM = "-X -S -T -c --swportvlcong --rcvcc --slrcvfecn --slrcvbecn --xmitcc --vlxmittimecc".split()
FAILURES = ["--bogus", "--ext", "-C", "-C nope", "-P 2", "-t x", *(option + " {sw} 1" for option in NOT_IN_IBSIM)]


@pytest.mark.parametrize("arguments", READS + FAILURES)
def test_as_stock(tree, names, arguments):
    command = "perfquery -t 200 " + arguments.format(**names)
    ours, stock = tree.ours(command), tree.stock(command)
    assert ours.status == stock.status, ours.err
    assert bool(stock.status) == (arguments in FAILING_READS + FAILURES), stock.out
    assert without_traffic(ours.out) == ("" if stock.status else without_traffic(stock.out))
    assert ours.wire["sets"] == 0 and bool(ours.err) >= bool(ours.status)


@pytest.mark.parametrize("option, reed_solomon", [*((option, False) for option in NOT_IN_IBSIM), ("-T", True)])
def test_optional_groups_as_stock(tree, names, option, reed_solomon):
    command = f"perfquery {option} {names['sw']} 3"
    with tree.firmware("optional_attributes", reed_solomon=reed_solomon):
        ours, stock = tree.ours(command).ok(), tree.stock(command).ok()
    shown = ours.out
    if (option, reed_solomon) == ("-T", False):
        # Stock 44's buffer ends in the middle of a line.
        assert "FECUncorrectableBlockCtrLane11" in ours.fields
        shown = "".join(shown.partition("FECUncorrectableBlockCtrLane8:...")[:2]) + "\n"
    assert shown == stock.out and ours.fields["PortSelect"] == "3" and ours.wire["sets"] == 0
    assert ("FECCorrectableSymbolCtrLane0" in ours.fields) == reed_solomon


@pytest.mark.parametrize("arguments", [line for line in READS if line not in ("999", "-v -e -y 5 {sw} 1")])
def test_the_same_without_smi(tree, names, arguments):
    command = "perfquery " + arguments.format(**names)
    without, normal = tree.ours(command, WIRE_NO_SMI=1), tree.ours(command)
    assert (without.status, without_traffic(without.out)) == (normal.status, without_traffic(normal.out))
    assert bool(normal.status) == (arguments in FAILING_READS), normal.err
    assert without.wire["smp"] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "-R {sw} 1",
        "-r {sw} 1",
        "-R {sw} 1 0x0005",
        "-R {sw} 1 0xf000",
        "-R {sw} 1 0x10000",
        "-R {sw} 1 0",
        "-R -a {sw}",
        "-r -l {sw} 1,2",
        "-r -a {sw} 2-3",
        "-R -l -a {sw}",
        "-x -R {sw} 1",
        "-x -r {sw} 3 0x10",
        "-x -R {sw} 3 0x3",
        "-r -E {sw} 1",
        "-R -E {sw} 3 0x1",
        "-R -D {sw} 1",
    ],
)
def test_resets_as_stock(tree, names, arguments):
    def effect(run):
        plant_everything(tree)
        shown = run("perfquery " + arguments.format(**names)).ok().out
        left = [
            tree.stock(f"perfquery {group} {names['sw']} {port}").ok().out
            for group in ("", "-x", "-E", "-D")
            for port in (1, 3)
        ]
        return without_traffic(shown + "".join(left))

    assert effect(tree.ours) == effect(tree.stock)


def test_traffic_is_in_stock_units_and_json_in_bytes(tree, names):
    tree.plant(LEAF, 2, "PortCountersExtended", PortXmitData=1000)
    tree.plant(LEAF, 2, LinkDownedCounter=255)
    command = f"perfquery -x {names['sw']} 2"
    assert tree.ours(command).out == tree.stock(command).out
    assert tree.ours(command + " --json").json["ports"][0]["counters"]["transmit_data_bytes"] == 4000
    port = tree.ours(f"perfquery --json {names['sw']} 2").json["ports"][0]
    assert port["saturated"] == ["link_downed"] and "qp1_dropped" not in port["counters"]


def test_a_bad_port_costs_only_itself(tree, names):
    run = tree.ours(f"perfquery --json {names['sw']} 1,9,3")
    assert run.status == 255
    assert [port["port"] for port in run.json["ports"]] == [1, 3]
    assert "port 9" in run.json["errors"][0]["message"]


def test_an_enhanced_port_0_is_in_the_loop(odd):
    command = "perfquery -l -a -G 0x1000"
    expected = without_traffic(odd.stock(command).ok().out)
    assert "port 0 " in expected
    assert without_traffic(odd.ours(command).out) == without_traffic(odd.ours(command, WIRE_NO_SMI=1).out) == expected


def test_a_gid_on_infiniband(tree, names):
    assert f"Lid {names['sw']} port 3" in tree.ours("perfquery --dgid fe80::2:c903:a0:40 3").ok().out
