"""smpquery, saquery, ibportstate, ibroute and their kin against the stock tools."""
import re

import pytest

from lab import LAB, Fabric, execute
from scenes import add_sa_records

LEAF, NODE6 = "0x0002c90300a00000", "0x0002c90300100061"


@pytest.fixture(scope="module")
def busy():
    """The odd fabric with a multicast group, a service and a subscription. LIDs 2 and 3 are its switches."""
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        add_sa_records(fabric)
        (fabric.directory / "names").write_text('0x0000000000002000 "second"\n')
        (fabric.directory / "pairs").write_text("1 5\n# comment\n2 3\n")
        yield fabric


def comparable(text):
    # The simulator garbles the last bytes of a ServiceRecord, and the stock ibportstate writes LID 4660 unasked.
    text = re.sub(
        r"(activity count |ActCount\.+|ServiceData64\.2\.+)\w+|(?<=\.)4660$", lambda it: it[1] or "0", text, flags=re.M
    )
    return sorted(re.sub(r"slid 0; dlid 0; [\d,]+", "", table) for table in re.split(r"(?m)^(?=\w+cast m?lids)", text))


def assert_same(ours, stock, fails=False):
    assert ours.status == stock.status, ours.err
    assert bool(stock.status) == fails, stock.out + stock.err
    assert ours.err if fails else comparable(ours.out) == comparable(stock.out)


def cases(tool, text):
    return [f"{tool} {arguments.strip()}" for arguments in text.split(";")]


OPERATIONS = "NI ND PI PIE SI PKeys SL2VL VLArb GI MEPI".split()
PLACES = ("2 1", "-D 0,1,3", "-G 0x202")
READ_ONLY = [
    *(f"smpquery {operation} {where}" for operation in OPERATIONS for where in PLACES),
    *cases(
        "smpquery",
        """nodeinfo 1; NodeDesc 3 --node-name-map names; portinfo -K -x 1; PKeyTable 1 1; switchinfo 3; sl2vltable 2 8;
           VLArbitration 2; guidinfo 1; MlnxExtPortInfo 2 2; -C ibsim0 -P 1 NI -D 0,1; foo 1; ni; pi 2 99; ni 99""",
    ),
    *cases("smpdump", "2 0x11; -D 0,1 16; -s 2 16; 2 0x15 3; 2 0x15 99; 2"),
    *cases("sminfo", "; -D 0; 1; -G 0x101; 2; -p 3"),
    *cases(
        "saquery",
        """; CPI; -c; NR; NR 2; -N; sw2; 2; PIR 2/1; PortInfoRecord 1 -K; PIR 2;  SL2VL 2/1/2; PKTR 1/1/0 --smkey 1;
           PKTR 1;
           VLAR 2/1/1; IIR --smkey 1; -I -K --smkey 1; IIR fe80::101 --smkey 1; LR; LR 2/1; LR 2 3/4; -x; SR --smkey 1;
           -S -K --smkey 1; LFTR 2; LFTR 3/0; MFTR 2; MFTR 2/0/0; GIR 1/0; SWIR; SWIR 2; SMIR; -s; -g; -m; -m --smkey 1;
           -m 0xc000 --smkey 1; -D; -L sw2; -l 'hostA mlx5_0'; -L 'hostA mlx5_0'; -G sw2; -O 2; -U 0x2000; -L; -O 99;
           -O 3 --node-name-map names; -L second --node-name-map names; NR 3 --node-name-map names; -p;
           --src-to-dst sw2:1; --src-to-dst nope:1; --sgid-to-dgid fe80::101-fe80::2000; PR --slid 1 --dlid 2;
           PR --sgid fe80::101 -n 1 -r 1; PR --dgid fe80::301 --pkey 0xffff --sl 0; PR --slid 1 -M 0x82;
           PR --slid 1 -R 0x82;
           PR --slid 1 --pkt_lifetime 0x52; PR --slid 1 --dlid 2 --service_id 7 -T 1 -H 2 -Q 0; MCMR;
           MCMR --mlid 0xc001;
           MCMR --smkey 1 --gid fe80::301; MCMR --mgid ff12:401b:ffff::ffff:ffff -q 0xb1b -M 0x84; MCMR -q 1; MCMR -T 1;
           MCMR -F 1; MCMR --smkey 1 --scope 2 -J 1 -X 0; MCMR --pkey 0x8001""",
    ),
    *cases(
        "ibportstate", "-D 0,1 3; -D 0,1 2 query; -D 0 1 -K; -D 0,1 0; -D 0,1 7; 6 2; -D 0,1 99; 2 7 foo; 2 7 mtu 9; 2"
    ),
    *cases(
        "ibroute",
        """2; -a 2; -n 2; -a -n 2; -D 0,1 2 3; -G 0x2000 5 100; -M 2; -M -n 2; -M -a 2 0xc000 0xc002; 1; ;
           2 --node-name-map names""",
    ),
    *cases("dump_fts", "; -a; -n 2 3; -M; -M -n; --node-name-map names"),
    *cases(
        "ibtracert",
        """1 5; -n 1 5; 2 3; -n 2 3; 1 1; 2 2; 6 4; 5 1; 3 6; -G 0x101 0x2000; 1 99; 1; --ports-file pairs;
           1 3 --node-name-map names; -m 0xc000 1 4; -m 0xc000 4 1; -n -m 0xc000 1 4; -m 0xc000 6 1; -m 0xc000 1 5""",
    ),
]
# Those of them that fail in both suites, and those that find nothing. All others must succeed and print something.
FAILING = {
    *(f"smpquery PIE {where}" for where in PLACES),
    *cases("smpquery", "SI -G 0x202; foo 1; ni; pi 2 99; ni 99"),
    *cases("smpdump", "2"),
    *cases("sminfo", "2"),
    *cases("saquery", "PKTR 1; -L; --src-to-dst nope:1"),
    *cases("ibportstate", "-D 0,1 99; 2 7 foo; 2 7 mtu 9; 2"),
    *cases("ibroute", "1; "),
    *cases("ibtracert", "1 99; 1; -m 0xc000 1 5"),
}
EMPTY = cases("saquery", "-O 99; MCMR --mlid 0xc001; MCMR -q 1; MCMR -T 1; MCMR -F 1; MCMR --pkey 0x8001")


@pytest.mark.parametrize("command", READ_ONLY)
def test_as_stock(busy, command):
    ours = busy.ours(command + " -t 200")
    assert_same(ours, busy.stock(command + " -t 200"), fails=command in FAILING)
    assert ours.status or bool(ours.out) == (command not in EMPTY)
    assert ours.wire["sets"] == 0
    as_json = busy.ours(command + " -t 200 --json")
    assert (as_json.status, as_json.json["complete"]) == (ours.status, ours.status == 0)


@pytest.mark.parametrize("where", [*PLACES, "2 3", "-G 0x202 2"])
def test_port_info_extended_as_stock(busy, where):
    with busy.firmware("optional_attributes"):
        ours = busy.ours("smpquery PIE " + where)
        assert_same(ours, busy.stock("smpquery PIE " + where))
    assert ours.fields["FECModeActive"] == "1"


@pytest.mark.parametrize("alias, command", [("dump_lfts", "dump_fts"), ("dump_mfts", "dump_fts -M")])
def test_aliases(busy, alias, command):
    assert_same(busy.ours(alias).ok(), busy.stock(command))


def test_routes_that_start_at_a_lid(busy):
    assert busy.ours("smpquery -c ni 2 0,3").ok().fields == busy.stock("smpquery -D ni 0,1,3").fields
    assert busy.ours("ibportstate 2 3").ok().fields == busy.stock("ibportstate -D 0,1 3").fields


def test_json_fields(busy):
    fields = busy.ours("smpquery pi 1 --json").json["fields"]
    assert (fields["lid"], fields["link_width_active"], fields["link_width_active_text"]) == (1, 2, "4X")
    assert "mkey" not in fields
    (path,) = busy.ours("saquery --src-to-dst 1:3 --json").json["records"]
    assert (path["dgid"], path["slid"], path["pkey"]) == ("fe80::2000", 1, 0xFFFF)


@pytest.mark.parametrize(
    "by_name, by_address",
    [
        ("smpquery pi --node sw2 3", "smpquery pi 3 3"),
        ("smpdump --node second --node-name-map names 16", "smpdump 3 16"),
        ("saquery PIR --node sw2 /1", "saquery PIR 3/1"),
        ("ibportstate --node SW2 1", "ibportstate 3 1"),
        ("ibroute --node 'MF0*'", "ibroute 2"),
        ("ibtracert --node router --node sw2", "ibtracert 4 3"),
        ("ibtracert --node sw2", "ibtracert 1 3"),
        ("ibtracert --node sw2 4", "ibtracert 3 4"),
        ("ibtracert 4 --node sw2", "ibtracert 4 3"),
        ("ibaddr --node sw2", "ibaddr 3"),
        ("perfquery --node sw2 6", "perfquery 3 6"),
        ("iblinkinfo --node sw2", "iblinkinfo -G 0x2000"),
        ("ibqueryerrors --node sw2", "ibqueryerrors -G 0x2000"),
    ],
)
def test_a_name_stands_for_an_address(busy, by_name, by_address):
    assert busy.ours(by_name).ok().out == busy.ours(by_address).out


def test_an_ambiguous_name_lists_its_matches(busy):
    run = busy.ours("smpquery ni --node hostA")
    assert run.status == 255 and "0x0000000000000101" in run.err and "0x0000000000000102" in run.err


@pytest.mark.parametrize(
    "command", ["smpquery ni 2", "smpdump 2 16", "sminfo", "ibroute 2", "dump_fts", "ibtracert 1 2"]
)
def test_without_smi_saquery_is_offered_and_works(busy, command):
    run = busy.ours(command, WIRE_NO_SMI=1)
    assert run.status == 255 and "SMI" in run.err and "use saquery" in run.err
    assert busy.ours("saquery -L sw2", WIRE_NO_SMI=1).ok().out == "3\n"


def test_changes_as_stock():
    changes = cases(
        "ibportstate -t 200 -D",
        """0,1 4 disable; 0,1 4 on; 0,1 4 on; 0,1 4 off; 0,1 4 enable; 0,1 4 speed 1 width 1; 0,1 4 espeed 1 reset;
           0,1 2 fdr10 0; 0,1 7 vls 2 mtu 3; 0,1 7 down; 0,1 7 arm; 0,1 7 active; 0,1,2 2 mkeylease 5 mkeyprot 0 mkey 0;
           0,1,2 2 lid 77 smlid 1 lmc 0; 0,1 7 mkey 1; 0,1 3 arm; 0,1,3 3 arm; 0,1 3 active""",
    )
    failing = cases("ibportstate -t 200 -D", "0,1 7 arm; 0,1 7 active; 0,1 7 mkey 1")  # port 7 has no cable
    with Fabric((LAB / "odd.topo").read_text(), FABRIC_SM="0") as one:
        with Fabric((LAB / "odd.topo").read_text(), FABRIC_SM="0") as other:
            for command in changes:
                assert_same(one.ours(command), other.stock(command), fails=command in failing)


def test_disabling_shows_in_stock_iblinkinfo(fresh):
    def link():
        return next(line for line in fresh.stock("iblinkinfo -D 0,1").out.splitlines() if " 3[  ] ==" in line)

    assert fresh.ours(f"ibportstate -G {LEAF} 3 disable --dry-run").ok().wire["sets"] == 0 and "LinkUp" in link()
    assert fresh.ours(f"ibportstate -G {LEAF} 3 disable").ok().wire["sets"] == 1 and "Disabled" in link()
    assert fresh.ours(f"ibportstate -G {LEAF} 3 enable").ok().wire["sets"] == 1 and "Disabled" not in link()


@pytest.mark.parametrize(
    "arguments",
    ["-D 0,1 1 disable", "-D 0,1,2 0 disable", f"-G {LEAF} 1 off", "-D 0,1,5,1 5 disable", f"-G {NODE6} 1 disable"]
    + ["-D 0,1 3 disable width 300", "-D 0,1 3 disable enable", "-D 0,1 3 width 1 espeed 8"],
)
def test_a_refused_change_sends_no_set(tree, arguments):
    run = tree.ours("ibportstate " + arguments)
    assert run.status == 255 and run.wire["sets"] == 0
    assert ("--force" in run.err) == (" 3 " not in arguments)


def test_force(fresh):
    assert fresh.ours("ibportstate -D 0,1,2 1 disable --force -t 200").wire["sets"] == 1


@pytest.mark.parametrize(
    "port, words", [("ff", "no route to LID 5"), ("03", "routing loop"), ("02", "delivers LID 5 to")]
)
def test_a_broken_route_names_its_switch(port, words):
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        fabric.send_set(f"0,1,3 0x19 0 ff03030002{port}04")
        run = fabric.ours("ibtracert 1 5 --json")
    (error,) = run.json["errors"]
    assert run.status == 255 and error["node_name"] == "sw2" and words in error["message"]


def test_several_lids_for_each_port():
    with Fabric((LAB / "odd.topo").read_text(), FABRIC_SM_OPTIONS="--lmc 1") as fabric:
        for command in ("ibroute -D 0,1", "dump_fts"):
            ours = fabric.ours(command)
            assert_same(ours, fabric.stock(command))
            assert "path #2 out of 2" in ours.out


def test_ibdev2netdev(sysfs):
    sysfs.port("mlx5_0")
    sysfs.port("mlx5_1", link_layer="Ethernet", gid_attrs__ndevs__0="eth2")
    for path, text in {
        "infiniband/mlx5_0/device/net/ib0/dev_port": "0",
        "net/ib0/operstate": "up",
        "net/eth2/operstate": "down",
    }.items():
        (sysfs.root / "class" / path).parent.mkdir(parents=True)
        (sysfs.root / "class" / path).write_text(text)
    lines = execute(f"ibdev2netdev --sysfs-root {sysfs.root}").ok().out.splitlines()
    assert lines == ["mlx5_0 port 1 ==> ib0 (Up)", "mlx5_1 port 1 ==> eth2 (Down)"]
