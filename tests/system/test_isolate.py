"""ibisolate, and the guard of ibportstate, while OpenSM routes around what they do."""
import json
import random
import re
import subprocess
import time

import pytest

from isolating import switchable, switchable_fabric
from lab import BIN, Fabric, fattree, wait_until
from rerouting import await_links
from shapes import rail_tree, xdr_tree

LEAF01, SPINE01 = "S-0002c90300a00010", "S-0002c90300b00010"
LEDGER = "--ledger ledger.json"
APPLY = f"--apply --reason 'it flaps' {LEDGER}"
QUICK = f"--apply --watch 10ms --wait 30s {LEDGER}"


@pytest.fixture
def site():
    with switchable_fabric(fattree(2, 8)) as fabric:
        yield fabric


def findings(fabric, options=""):
    run = fabric.ours(f"ibdoctor --json --window 1ms --skip host,old-errors {LEDGER} {options}")
    return [(each["check"], each["severity"], each["evidence"]) for each in run.json["findings"]]


def entries(fabric):
    return fabric.ours(f"ibisolate list --all --json {LEDGER}").ok().json["entries"]


def metrics(fabric):
    fabric.ours(f"ibcollect --fabric --db h.db --textfile m.prom {LEDGER}")
    lines = re.findall(r"^infiniband_port_out_of_service\{(.*)\}", (fabric.directory / "m.prom").read_text(), re.M)
    return sorted(tuple(re.findall(r'(?:name|state|end)="(.*?)"', line)) for line in lines)


def restart_switch(fabric, node, port):
    (fabric.directory / "ports" / f"{node} {port}").unlink()
    fabric.console(f'ReLink "{node}"[{port}]')
    await_links(fabric, 192)


def test_a_link_is_isolated_and_restored_while_opensm_reroutes(site):
    def ports_in_routes():
        return set(re.findall(r"^0x\w+ (\d+) ", site.stock("ibroute -D 0,1,5,2").ok().out, re.M))

    assert metrics(site) == [] and "006" in ports_in_routes()
    shown = site.ours(f"ibisolate pod00-leaf01 6 {LEDGER}").ok()
    assert shown.wire["sets"] == 0 and not (site.directory / "ledger.json").exists()
    assert 'uplinks left: 3 of 4 at "pod00-leaf01"' in shown.out and "add --apply" in shown.out
    moved = site.stock("ibroute -D 0,1,5,2").out.count(" 006 : (Channel Adapter")
    assert moved > 0 and f'at "pod00-leaf01": those to {moved} host ports' in shown.out

    done = site.ours(f"ibisolate pod00-leaf01 6 {APPLY} --ticket 4711 --json").ok()
    assert done.wire["sets"] == 1 and site.disabled() == {(SPINE01, 2)}  # the nearer end
    taken = done.json["entry"]["taken"]
    assert (taken["reason"], taken["ticket"]) == ("it flaps", "4711") and "@" in taken["who"]
    wait_until(lambda: "006" not in ports_in_routes(), "OpenSM to reroute")
    await_links(site, 190)

    assert metrics(site) == [("pod00-leaf01", "isolated", "b"), ("pod00-spine01", "isolated", "a")]
    for options in ("", "--db h.db", "--routes --skip route-imbalance,host,old-errors"):
        ((check, severity, evidence),) = findings(site, options)
        assert (check, severity) == ("link-disabled", "note") and evidence.endswith(": it flaps (ticket 4711)")
    assert site.ours(f"ibisolate pod00-leaf01 6 {APPLY}").ok().wire["sets"] == 0

    assert site.ours(f"ibisolate restore link-1 {LEDGER}").ok().wire["sets"] == 0
    back = site.ours(f"ibisolate restore pod00-leaf01 6 {QUICK}").ok()
    assert back.wire["sets"] == 1 and "The link is back at 4X HDR" in back.out and site.disabled() == set()
    wait_until(lambda: "006" in ports_in_routes(), "OpenSM to use the link again")
    assert [each["state"] for each in entries(site)] == ["restored"] and metrics(site) == []
    assert "No link is isolated" in site.ours(f"ibisolate list {LEDGER}").ok().out


def test_a_restart_of_the_switch_is_noticed_and_the_link_can_be_isolated_again(site):
    site.ours(f"ibisolate pod00-leaf01 6 {APPLY}").ok()
    await_links(site, 190)
    restart_switch(site, SPINE01, 2)

    ((check, severity, evidence),) = findings(site)
    assert (check, severity) == ("isolation-undone", "warning") and "restart of the switch" in evidence
    assert [state for _, state, _ in metrics(site)] == ["enabled_again"] * 2
    assert [each["condition"] for each in entries(site)] == ["enabled_again"]

    site.ours(f"ibisolate link-1 {APPLY}").ok()
    assert [each["condition"] for each in entries(site)] == ["superseded", "isolated"] and len(site.disabled()) == 1
    assert site.ours(f"ibisolate forget link-2 --apply {LEDGER}").ok().wire["sets"] == 0
    assert entries(site)[1]["state"] == "forgotten" and len(site.disabled()) == 1


def test_a_port_that_was_disabled_by_hand_is_called_that(site):
    assert metrics(site) == []
    site.ours("ibnetdiscover --json before.json").ok()
    site.ours("ibportstate --node pod00-leaf01 6 disable").ok()
    await_links(site, 190)

    assert metrics(site) == [("pod00-leaf01", "disabled", "a"), ("pod00-spine01", "disabled", "b")]
    for options in ("--db h.db", "--expect before.json"):
        assert findings(site, options) == [
            ("link-disabled", "warning", 'this link is down because port 6 of "pod00-leaf01" is disabled')
        ]
    assert findings(site)[0][2].endswith('"pod00-leaf01" has 1 disabled port')
    assert findings(site, "--db h.db --skip link-disabled,host,old-errors")[0][0] == "link-lost"

    site.ours(f"ibisolate restore pod00-leaf01 6 {QUICK}").ok()
    assert site.disabled() == set() and entries(site)[0]["state"] == "restored"


def refusal(fabric, arguments):
    run = fabric.ours(f"ibisolate {arguments} {APPLY}")
    assert run.status == 1 and run.wire["sets"] == 0, run.err
    return run.err


def test_what_it_refuses(site):
    assert "cut off node00005" in refusal(site, "pod00-leaf01 2")
    assert "cut off node00005" in refusal(site, "node00005 mlx5_0")
    assert "cut off the subnet manager on node00000" in refusal(site, "pod00-leaf00 1")

    site.ours(f"ibisolate pod00-leaf01 5 {APPLY}").ok()
    too_many = r"2 of the 4 uplinks of .pod00-leaf01. .* 25% may be.*--max-share"
    assert re.search(too_many, refusal(site, "pod00-spine01 2"))
    assert re.search(r"2 links would be .* 1 may be.*--max-links", refusal(site, "pod01-leaf00 5 --max-links 1"))

    (site.directory / "limits").write_text("\ufeff# ours\r\nMax-Share = 100\r\n")
    for link in ("pod00-leaf01 6", "pod00-leaf01 7"):
        site.ours(f"ibisolate {link} {APPLY} --options limits").ok()
    assert "cut off node[00004-00007]" in refusal(site, "pod00-leaf01 8 --options limits")
    assert len(entries(site)) == len(site.disabled()) == 3


def test_it_leaves_every_two_leaves_a_spine_in_common():
    with switchable_fabric(rail_tree(3, 1, 2, 2).text()) as fabric:
        fabric.ours(f"ibisolate leaf10 1 --max-share 50 {APPLY}").ok()
        assert "no switch above them in common" in refusal(fabric, "leaf20 2 --max-share 50")


def test_it_refuses_without_a_manager_or_a_ledger():
    with Fabric(fattree(2, 8), FABRIC_SM="0") as fabric:
        assert "no subnet manager is master" in refusal(fabric, "pod00-leaf01 6")

        (fabric.directory / "ledger.json").write_text('{"format": "fabric-diags isolated links 1", "entries": [')
        run = fabric.ours(f"ibisolate pod00-leaf01 6 {APPLY}")
        assert run.status == 2 and "ledger.json" in run.err and run.wire["sets"] == 0


@pytest.mark.parametrize(
    "arguments",
    ["", "leaf 1 2", "leaf 1 --apply", "list leaf", "list --apply", "leaf 1 --watch 1s", "leaf 1 --max-share 101"],
)
def test_a_wrong_command_line_sends_nothing(tree, arguments):
    run = tree.ours(f"ibisolate {arguments}")
    assert run.status == 2 and run.wire["smp"] == 0


def test_a_set_without_an_answer_is_not_repeated():
    with switchable_fabric(fattree(2, 8), silent_sets=True) as fabric:
        run = fabric.ours(f"ibisolate pod00-leaf01 6 {APPLY} -t 100").ok()
        assert run.wire["sets"] == 1 and entries(fabric)[0]["state"] == "isolated"


def test_a_link_that_fails_its_test_is_not_called_good(fresh):
    with switchable(fresh, trains=False):
        fresh.ours(f"ibisolate pod00-leaf01 6 {APPLY}").ok()
        await_links(fresh, 190)
        run = fresh.ours(f"ibisolate restore link-1 {QUICK} --wait 200ms")
        assert run.status == 1 and "did not train" in run.err and entries(fresh)[0]["condition"] == "on_trial"

    fresh.console(f'ReLink "{SPINE01}"[2]')
    await_links(fresh, 192)
    leaf = fresh.lid("0x" + LEAF01[2:])
    with fresh.firmware("growing", counters=[(leaf, 6, "SymbolErrorCounter", 7)]):
        run = fresh.ours(f"ibisolate restore link-1 {QUICK}")
        assert run.status == 1 and "SymbolErrorCounter +7" in run.err
    run = fresh.ours(f"ibisolate restore link-1 {QUICK} -t 100", WIRE_DEAD_PMA=leaf)
    assert run.status == 1 and "could not be judged" in run.err

    ledger = fresh.directory / "ledger.json"
    ledger.write_text(ledger.read_text().replace('"HDR"', '"NDR"'))
    run = fresh.ours(f"ibisolate restore link-1 {QUICK}")
    assert run.status == 1 and "it runs at 4X HDR, and ran at 4X NDR before" in run.err
    assert "has not yet passed its test" in findings(fresh)[0][2]


def test_propose_lists_what_can_be_done_together_and_an_id_names_its_cable(site):
    site.ours("ibcollect --fabric --db h.db").ok()
    for port, errors in ((6, 5000), (7, 50), (2, 9)):
        site.plant(LEAF01, port, SymbolErrorCounter=errors)
    site.ours("ibcollect --fabric --db h.db").ok()

    run = site.ours(f"ibisolate propose --db h.db --window 1ms --json {LEDGER}").ok()
    worst, second, host = run.json["proposals"]
    assert run.wire["sets"] == 0 and worst["command"].startswith("ibisolate 0x0002c90300a00010 6 --apply")
    assert "2 of the 4 uplinks" in second["refusals"][0] and host["refusals"] == ["it would cut off node00005"]

    site.ours(f"ibisolate {worst['finding']['id']} {APPLY}").ok()
    assert site.disabled() == {(SPINE01, 2)}
    assert "+5000" not in str(findings(site, "--db h.db"))
    site.ours(f"ibisolate restore {worst['finding']['id']} {QUICK}").ok()
    assert site.ours(f"ibisolate link-errors-0123456789 {LEDGER}").status == 2


def test_a_link_that_is_down_just_now_is_known_from_the_history(site):
    site.ours("ibcollect --fabric --db h.db").ok()
    site.console(f'Unlink "{LEAF01}"[6]', f'Unlink "{LEAF01}"[2]')
    await_links(site, 188)
    site.ours("ibcollect --fabric --db h.db").ok()

    assert "what it led to is not known" in site.ours(f"ibisolate pod00-leaf01 6 {APPLY}").err
    assert "cut off node00005" in refusal(site, "pod00-leaf01 2 --db h.db")
    site.ours(f"ibisolate pod00-leaf01 6 --db h.db {APPLY}").ok()
    assert site.disabled() == {(SPINE01, 2)}


def test_one_rail_of_a_host_can_be_isolated_by_its_label():
    with switchable_fabric(rail_tree(1, 2, 4, 2).text().replace("Switch\t64", "Switch\t65")) as fabric:
        run = fabric.ours(f"ibisolate leaf11 1/3/1 {APPLY} --json").ok()
        assert run.json["lose_a_rail"] == ["gpu3"] and [port for _, port in fabric.disabled()] == [5]
        assert "cut off gpu3" in refusal(fabric, "gpu3 mlx5_0")
        assert [each[:2] for each in findings(fabric)] == [("link-disabled", "note")]


def test_all_planes_of_a_cable_are_isolated():
    with switchable_fabric(xdr_tree(2, 2, 2, share_lids=False).text().replace("1xXDR", "1xHDR")) as fabric:
        run = fabric.ours(f"ibisolate leaf02 sw2p1 {APPLY}").ok()
        assert run.wire["sets"] == len(fabric.disabled()) == 4 and "uplinks left: 3 of 4" in run.out


def test_ibportstate_keeps_a_leafs_last_uplink(site):
    for port in (5, 6, 7):
        site.ours(f"ibportstate --node pod00-spine0{port - 5} 2 disable").ok()
        await_links(site, 192 - 2 * (port - 4))

    last = "ibportstate --node pod00-spine03 2 disable"
    run = site.ours(last)
    assert run.status == 255 and run.wire["sets"] == 0 and "would cut off node[00004-00007]" in run.err
    assert "--force" in run.err and site.ours(last + " --dry-run").status == 255

    sentence, *rest = site.ours(last + " --dry-run --force").ok().out.splitlines()
    effect = r"This would disable port 2 of .*spine03.* to port 8 of .*leaf01.* cuts off node\S+\."
    assert re.fullmatch(effect, sentence)
    assert rest == ["Would set:", "PhysLinkState:...................Disabled"]
    assert site.ours(last + " --force").ok().wire["sets"] == 1


class RandomRequests:
    """Up to three at once, of which some are killed. The limits are off, so only the care for hosts is at work."""

    def __init__(self, fabric, seed):
        self.fabric, self.chance, self.killed = fabric, random.Random(seed), 0
        self.cables, node = {}, None
        for line in (fabric.directory / "fabric.topo").read_text().splitlines():
            node = (re.match(r'(?:Switch|Ca)\s+\d+ "(\S+)"', line) or [0, node])[1]
            if cable := re.match(r'\[(\d+)\]\s+"(\S+)"\[(\d+)\]', line):
                self.cables[node, int(cable[1])] = cable[2], int(cable[3])
        self.ports = sorted(end for end in self.cables if end[0].startswith("S"))

    def start(self):
        disabled = sorted(self.fabric.disabled())
        restores = disabled and self.chance.random() < 0.4
        node, port = self.chance.choice(disabled if restores else self.ports)
        options = "restore --watch 1ms --wait 10s" if restores else "--max-share 100 --max-links 99 --reason test"
        command = [BIN / "ibisolate", *options.split(), "0x" + node[2:], str(port), *f"--apply -t 200 {LEDGER}".split()]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.fabric.env, cwd=self.fabric.directory, **streams)

    def kill_halfway(self, process):
        """At any moment, or else just when the ledger has been written."""
        ledger = self.fabric.directory / "ledger.json"
        before = ledger.exists() and ledger.stat().st_ino
        deadline = time.monotonic() + self.chance.choice([self.chance.uniform(0, 0.2), 5, 5])
        while (
            time.monotonic() < deadline
            and process.poll() is None
            and before == (ledger.exists() and ledger.stat().st_ino)
        ):
            time.sleep(0.0002)
        time.sleep(self.chance.choice([0, 0.001, 0.004]))
        process.kill()

    def play(self, count):
        processes = [self.start() for _ in range(count)]
        if self.chance.random() < 0.4:
            self.kill_halfway(processes[0])

        for process in processes:
            errors = process.communicate()[1]
            assert process.returncode in (0, 1, -9) or re.search("no link|not disabled|another run", errors), errors
        for process in processes:
            if process.returncode == -9:
                self.killed += 1
                self.fabric.release(process.pid)

    def nodes_reached(self, disabled):
        reached, waiting = set(), [self.ports[0][0]]
        while waiting:
            reached.add(node := waiting.pop())
            ends = [(near, far) for near, far in self.cables.items() if near[0] == node and not {near, far} & disabled]
            waiting += [far[0] for _, far in ends if far[0] not in reached]
        return reached


def test_200_random_requests_cut_no_host_off_and_leave_the_ledger_true():
    def ports_of(ledger, wanted):
        ends = [each["links"][0]["disabled"] for each in ledger if wanted(each)]
        return sorted(("S-" + end["node_guid"][2:], end["port"]) for end in ends)

    with switchable_fabric(fattree(1, 6)) as fabric:
        requests, left = RandomRequests(fabric, seed=1), 200
        while left:
            count = min(left, requests.chance.randint(1, 3))
            requests.play(count)
            left -= count

            ledger = fabric.directory / "ledger.json"
            written = json.loads(ledger.read_text())["entries"] if ledger.exists() else []
            recorded = ports_of(written, lambda it: it["state"] in ("disabling", "isolated", "enabling"))
            assert fabric.disabled() <= set(recorded)

        listed = entries(fabric)
        assert ports_of(listed, lambda it: it["condition"] == "isolated") == sorted(fabric.disabled())
        assert "enabled_again" not in [each["condition"] for each in listed]

        # Every state that the fabric has been in, by the switches' own log.
        disabled, everyone = set(), requests.nodes_reached(set())
        for verb, node, port in fabric.changes():
            (disabled.add if verb == "disable" else disabled.remove)((node, int(port)))
            assert requests.nodes_reached(disabled) == everyone
        assert len(fabric.changes()) >= 40 and requests.killed >= 10
        print(len(fabric.changes()), "changes,", requests.killed, "killed,", len(listed), "entries")

        await_links(fabric, len(requests.cables) - 2 * len(disabled))
        only = "--routes --only route-unreachable,route-loop"
        wait_until(lambda: fabric.ours(f"ibdoctor --window 1ms {only}").status == 0, "routes between all hosts", 20)
