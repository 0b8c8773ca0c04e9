"""The page in a real browser: live on a fabric whose counters move, and as a file."""
import json
import re
import signal
import sqlite3
import subprocess
import time
from contextlib import contextmanager

import pytest

from browser import DESKTOP, PHONE, Browser
from lab import BIN, Fabric, execute, fattree, wait_until
from managers import Manager
from monitoring import await_sample, fetch, free_port, running, service
from rail_cases import exchange
from shapes import NDR, Host, rail_tree, write

LEAF0, LEAF1, HOST5 = "S-0002c90300a00000", "S-0002c90300a00010", "H-0002c90300100050"
LEAF0_GUID, LEAF1_GUID = "0x0002c90300a00000", "0x0002c90300a00010"
LIVE = "--fabric --interval 1s -t 400 --checks checks"
HOSTILE = "</script><img src=x onerror=throw(1)><!--&amp;%#?/"


@pytest.fixture(scope="module")
def browser():
    with Browser() as running_browser:
        yield running_browser


@pytest.fixture
def page(browser):
    browser.thrown.clear()
    yield browser.look(DESKTOP)
    browser.assert_clean()
    browser.call("Page.navigate", url="about:blank")


@contextmanager
def watched(fabric, page, options="", **settings):
    """The service on a busy fabric, with its page open."""
    (fabric.directory / "checks").write_text("skip=host\n")
    with fabric.firmware("busy", start=time.time()), service(f"{LIVE} {options}", fabric, **settings) as process:
        await_sample(process)
        page.open(f"http://127.0.0.1:{process.port}/")
        yield process


def await_update(page):
    """Until two more samples are shown, of which the second began after this call."""
    for _ in range(2):
        shown = page.ask("feed.model.update.time")
        wait_until(lambda: page.ask("feed.model.update.time") != shown, "an update", 60)


def report(folder, text, options=""):
    (folder / "fabric.topo").write_text(text)
    execute(f"ibdoctor --load-cache fabric.topo --html page.html {options}", cwd=folder)
    return folder / "page.html"


def every_view(page):
    """Goes to each view in turn, and gives its address."""
    firsts = page.ask(
        """{ const {nodes, findings, ports} = feed.model, some = [...nodes.values()];
             [...[some.find(it => it.isSwitch), some.find(it => it.host)].filter(Boolean).map(nodeAddress),
              cableAddress(ports.find(it => it.findings.length) ?? ports[0]),
              ...findings.slice(0, 1).map(it => addressOf("finding", it.id))] }"""
    )
    for address in ["#/", "#/map", "#/rankings", "#/timeline", "#/ports", "#/checks", "#/search?q=a", *firsts]:
        page.go(address)
        yield address


def test_it_updates_in_place_whatever_the_reader_does(fresh, page):
    with watched(fresh, page):
        page.await_text("h1", "Nothing wrong")
        assert "Read by ibcollect on" in page.text("#when")
        page.search("leaf00")
        fresh.plant(LEAF0, 6, SymbolErrorCounter=7)
        page.await_text("h1", "1 warning")
        assert page.ask("[document.activeElement.id, document.activeElement.value]") == ["search", "leaf00"]

        page.go("#/").click(".tile", "leaf01")
        fresh.console(f'Unlink "{LEAF1}"[7]')
        page.await_text("#ports", "missing")

        # The order, the scroll, the focus and the selection.
        page.go("#/ports").click("th a", "Sent")
        page.ask(
            """{ const row = document.querySelectorAll("tbody tr")[40]; row.querySelector("a").focus();
                 getSelection().selectAllChildren(row.cells[0]); scrollTo(0, 700);
                 window.focused = document.activeElement }"""
        )
        state = "[scrollY > 400, String(getSelection()), document.activeElement === focused, location.hash]"
        before, rates = page.ask(state), page.text("tbody")
        await_update(page)
        assert page.ask(state) == before and all(before) and page.text("tbody") != rates

        fresh.plant(LEAF0, 5, PortRcvRemotePhysicalErrors=65535)
        page.go("#/").await_text("#view", "Notes and")
        page.click("#notes summary")
        fresh.plant(LEAF0, 8, SymbolErrorCounter=5000)
        page.await_text("h1", "critical")
        assert page.each("#notes", "it.open") == [True]
    assert page.ask("'focused' in window"), "the page has been loaded anew"


def test_it_says_when_the_collector_hangs_or_stops_and_then_recovers(fresh, page):
    port = free_port()
    with watched(fresh, page, port=port) as process:
        process.send_signal(signal.SIGSTOP)
        try:
            page.await_text("#stale", "does not answer")
            assert page.text("h1").startswith("Stale. Last known") and "Stale" in page.ask("document.title")
        finally:
            process.send_signal(signal.SIGCONT)
        page.await_text("h1", "Nothing wrong")

    page.await_text("#stale", "does not answer")
    fresh.console(f'Unlink "{HOST5}"')
    with service(LIVE, fresh, port=port):
        page.await_text("h1", "31 adapters")
        wait_until(lambda: page.text("#stale") == "", "the warning to go")


HELD_UP = """
    import os, time
    def amend(request, answer):
        while os.path.exists("hold"):
            time.sleep(0.05)
        return answer"""


def test_it_waits_for_the_first_sample_and_notices_when_no_other_comes(fresh, page):
    port, hold = free_port(), fresh.directory / "hold"
    hold.touch()
    with fresh.firmware(HELD_UP):
        command = [BIN / "ibcollect", "--fabric", "--interval", "1s", "--listen", str(port), "-t", "60000"]
        with running(command, env=fresh.env, cwd=fresh.directory, stderr=subprocess.DEVNULL):
            try:
                wait_until(lambda: fetch(port, "/"), "the page")
                assert page.open(f"http://127.0.0.1:{port}/").text("h1") == "The first sample is being taken"
                hold.unlink()
                page.await_text("h1", "20 switches")

                hold.touch()
                page.await_text("#stale", "no new sample")
            finally:
                hold.unlink(missing_ok=True)
            wait_until(lambda: page.text("#stale") == "", "the warning to go")


def test_what_is_lost_is_drawn_as_missing_and_its_neighbours_stay_healthy(fresh, page):
    with watched(fresh, page):
        fresh.console(f'Unlink "{LEAF1}"', 'Unlink "H-0002c90300100150"')
        wait_until(lambda: page.each(".tile .switch.missing") and "27 adapters" in page.text("h1"), "the missing leaf")
        await_update(page)
        assert page.each(".tile .switch.missing") == ["? leaf01"] and len(page.each(".tile")) == 20
        assert page.each(".tile .switch.critical, .tile .switch.warning, .bad-cables") == []
        assert sum(page.each(".tile path.missing", "it.getAttribute('d').split('M').length - 1")) == 5

        for name in ("node00005", "node00021", "pod00-leaf01", LEAF1_GUID):
            assert "missing" in page.search(name).text(".found"), name
        assert "pod00-leaf01 port 2" in page.go("#/host/node00005").text("#ports")
        assert "link-lost" in page.text(".finding") and "pod00-leaf01" in page.go("#/timeline").text()

        page.go("#/").click(".finding:has(a[href*=a00010]) .way")
        assert page.text(".tile[aria-current] .switch") == "? leaf01"

        fresh.console(f'ReLink "{LEAF1}"')
        wait_until(lambda: page.each(".tile .switch.missing") == [], "the leaf to return")


def test_figures_rankings_plots_and_a_findings_past(fresh, page):
    with watched(fresh, page, "--db history.db") as process:
        fresh.plant(LEAF0, 5, SymbolErrorCounter=3)
        fresh.plant(LEAF0, 6, SymbolErrorCounter=60000)
        page.await_text("h1", "1 critical, 1 warning")
        await_update(page)

        found = json.loads(fetch(process.port, "/findings.json"))["findings"][0]
        assert page.each(".finding .id")[0] == found["id"] and "Reported since" in page.each(".finding")[0]
        page.click(".finding .id").await_text("#view", "New errors")
        assert "60,000" in page.text(".plot")

        page.go("#/ports").click("th a", "All errors")
        assert page.each("tbody td:last-child")[:3] == ["SymbolErrorCounter 60,000", "SymbolErrorCounter 3", "0"]
        loads = [int(each[:-1]) for each in page.go("#/rankings").each("#load td:first-child")]
        assert loads == sorted(loads, reverse=True) and len(loads) == 10 and loads[0] > 80
        assert page.each("#recent td:first-child") == ["60,000", "3"] and "ticks/s" in page.text("#wait")

        # A busy machine delays single readings, so the history's mean is compared.
        gbps = (7 * fresh.lid(LEAF0_GUID) + 13 * 2) % 190 + 1
        page.go(f"#/cable/{LEAF0_GUID}/2").await_text("#view", "Traffic")
        sent = json.loads(fetch(process.port, f"/page/history.json?ports={LEAF0_GUID}/2"))["course"]["sent"]
        assert sum(sent) / len(sent) == pytest.approx(gbps * 1e9, rel=0.2)
        assert re.search(r"\d Gb/s", page.text("#ports"))

        page.go(f"#/switch/{LEAF0_GUID}").await_text("#view", "Traffic")
        assert page.each(".panel a.critical") == ["\u27166"] and len(page.each(".panel a")) == 8
        assert len({*page.go("#/map?colour=load").each(".tile .switch", "it.className")}) > 1

        fresh.plant(LEAF0, 5, SymbolErrorCounter=0)
        await_update(page)
        assert page.go(f"#/cable/{LEAF0_GUID}/5").each("tbody tr")[0].split()[-2:] == ["3", "0"]

        (fresh.directory / "saved.html").write_text(fetch(process.port, "/"))
    assert "1 critical" in page.open(fresh.directory / "saved.html").text("h1") and page.text("#stale") == ""


def test_without_a_history_it_plots_what_it_has_seen(fresh, page):
    with watched(fresh, page):
        page.go("#/host/node00003").await_text("#view", "Traffic")
        assert "since this page was opened" in page.text()


def test_questions_about_the_history_are_bounded_and_send_no_mad(fresh):
    options = "--fabric --interval 1h --db history.db"
    for _ in range(2):
        fresh.ours("ibcollect --fabric --db history.db").ok()
    counting = """
        def amend(request, answer):
            with open("mads", "a") as log:
                log.write(".")
            return answer"""

    with fresh.firmware(counting), service(options, fresh) as process:
        def ask(ports):
            return json.loads(fetch(process.port, "/page/history.json?ports=" + ports))

        sent = (fresh.directory / "mads").stat().st_size
        assert "Ask for 1 to 160" in ask(",".join("x" * 161))["error"] and "error" in ask("")
        assert all(ask(f"%27%3B--{number}")["is_pending"] for number in range(100))
        wait_until(lambda: not ask(LEAF0_GUID + "/1")["is_pending"], "the history")
        assert len(ask(LEAF0_GUID + "/1")["course"]["sent"]) == 2
        assert (fresh.directory / "mads").stat().st_size == sent

        # No reader is left that would keep the writer from emptying its log.
        with sqlite3.connect(fresh.directory / "history.db", timeout=60) as writer:
            assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0


def test_unreadable_counters_are_not_shown_as_zero(fresh, page):
    with watched(fresh, page, "-t 100"):
        (fresh.directory / "unreadable").touch()
        wait_until(lambda: len(page.each(".tile .switch.sound")) == 0, "the map to change")
        await_update(page)
        assert not page.text("h1").startswith("Nothing wrong in 20") and "Not judged in full" in page.text("#coverage")
        assert len(page.each(".tile .switch.unread")) == 20 and page.each(".bad-cables") == []
        assert set(page.go("#/ports").each("tbody td:last-child")) == {"not read"}
        assert "known for 0 of 192 ports" in page.go("#/rankings").text() and "None of" not in page.text()


def test_one_reading_does_not_say_that_no_error_is_new(fresh, page):
    fresh.plant(LEAF0, 5, SymbolErrorCounter=3)
    with service("--fabric --interval 1h", fresh) as process:
        page.open(f"http://127.0.0.1:{process.port}/#/ports")
        assert "SymbolErrorCounter 3" in page.text("tbody") and "New errors" not in page.text("thead")


def test_a_dead_subnet_manager(page):
    with Fabric(fattree(2, 8), FABRIC_SM="0") as fabric:
        manager = Manager(fabric).start()
        try:
            with watched(fabric, page):
                assert "master" in page.go("#/host/node00000").text()
                manager.kill()
                page.go("#/").await_text(".finding", "sm-missing")
                assert len(page.each(".tile")) == 20 and page.each(".switch.missing", "it.closest('.tile')") == [None]
        finally:
            manager.kill()


def test_hostile_names_stay_text_in_every_view(page):
    text = fattree(2, 8).replace("pod00-leaf00", HOSTILE).replace("node00001 mlx5_0", "node00001 <b>\u202e__proto__")
    with Fabric(text) as fabric, watched(fabric, page, "--db history.db"):
        fabric.plant(LEAF0, 2, SymbolErrorCounter=70)
        page.await_text("h1", "1 warning")
        await_update(page)

        page.open(page.ask("location.href"))  # now with the finding in the document itself
        shown = {address: page.text() for address in every_view(page) if not page.each("main :is(img, script, b > b)")}
        assert len(shown) == 11 and not any("\u202e" in text for text in shown.values())
        assert {address for address, text in shown.items() if HOSTILE not in text} <= {"#/checks"}
        assert HOSTILE in page.search(HOSTILE).text(".found")


@pytest.fixture(scope="module")
def railed(tmp_path_factory):
    """A report on 8 racks with 8 rails and a plan, in which two plugs are exchanged."""
    folder = tmp_path_factory.mktemp("report")
    fabric = rail_tree(8, 8, 8, 40)
    for node in fabric.nodes:
        if node.name.startswith(("leaf", "spine")):
            node.name = f"MF0;site1-hall2-{node.name}:MQM9700/U1"
    (folder / "fabric.topo").write_text(fabric.text())
    (folder / "plan.csv").write_text(execute("ibtopo plan --load-cache fabric.topo", cwd=folder).ok().out)

    exchange(fabric, *(next(node for node in fabric.nodes if node.name == f"gpu3 mlx5_{rail}") for rail in (1, 3)))
    heading = "# Topology file: generated on Tue Feb 23 14:02:12 2021\n"
    return report(folder, heading + fabric.text(), "--expect plan.csv")


def test_a_large_map_names_every_switch_and_its_rail(railed, page):
    page.open(railed)
    assert re.match(r"From fabric.topo, at 2021-02-23 14:02:12 .* years ago", page.text("#when"))
    assert re.search(r"Plan plan.csv: \d+ of \d+ rows are cabled as planned, 2 cabled otherwise", page.text())

    names = page.each(".tile .switch")
    assert len(set(names)) == len(names) == 104 and "leaf10" in names and "mlx5_7" in page.each(".tile small")
    assert not any(page.each(".tile .switch", "it.scrollWidth > it.clientWidth")) and "critical" in page.text(".legend")

    width = "it.getBoundingClientRect().width"
    before = page.each(".tile", width)[0]
    assert page.click(".controls a", "in").each(".tile", width)[0] > before
    assert page.open(f"{railed}{page.ask('location.hash')}").each(".tile", width)[0] > before


def test_whatever_a_tool_prints_finds_its_part(railed, page):
    finding = execute("ibdoctor --load-cache fabric.topo --json", cwd=railed.parent).json["findings"][0]
    adapter, leaf = finding["place"]
    text = execute("ibdoctor --load-cache fabric.topo", cwd=railed.parent).out
    lid = re.search(r'# "%s" .* lid (\d+) lmc' % leaf["name"], (railed.parent / "fabric.topo").read_text())[1]
    guid, short = leaf["guid"], leaf["name"][4:].split(":")[0]
    with_colons = ":".join(re.findall("....", adapter["guid"][2:]))

    page.open(railed)
    for typed in (guid, guid.upper(), hex(int(guid, 16)), "S-" + guid[2:], "s" + guid[2:], leaf["name"], "lid " + lid):
        assert short in page.search(typed).each(".found a"), typed
    for typed in (adapter["guid"], adapter["node_guid"], with_colons, "fe80::" + with_colons, "gpu[2-3]", "GPU3*_"):
        assert adapter["name"] in page.search(typed).each(".found a"), typed
    for typed in (re.search("^    at .*", text, re.M)[0], f"{short} {leaf['port']}", f'"S-{guid[2:]}"[{leaf["port"]}]'):
        assert len(page.search(typed).each("tbody tr")) == 1 and adapter["name"] in page.text("tbody"), typed

    assert "Nothing matches" in page.search("0x0002c903ffffffff").text()
    identity = page.go("#/").each(".finding .id")[0]
    assert page.search(identity).press("Enter").ask("location.hash") == "#/finding/" + identity


def test_the_stock_tools_lines_find_their_parts(fresh, page):
    fresh.plant(LEAF1, 3, SymbolErrorCounter=9)
    fresh.ours("ibdoctor --window 1ms --html page.html")
    page.open(fresh.directory / "page.html")

    for command in ("ibqueryerrors", "iblinkinfo", "ibswitches", "ibnetdiscover", "ibnetdiscover -p"):
        lines = [line for line in fresh.stock(command).out.splitlines() if "2c90300a00010" in line[:60]]
        assert lines and all("pod00-leaf01" in page.search(line).text() for line in lines[:3]), command
        assert "Nothing matches" not in page.text()
    assert len(page.search("node000[01-02],node00009").each(".found li")) == 3


def test_what_only_a_plan_knows_has_a_place_and_no_guid(tmp_path, page):
    fabric = rail_tree(2, 2, 4, 2)
    (tmp_path / "whole").write_text(fabric.text())
    (tmp_path / "plan.csv").write_text(execute("ibtopo plan --load-cache whole", cwd=tmp_path).ok().out)
    fabric.remove(fabric.spines[1])

    page.open(report(tmp_path, fabric.text(), "--expect plan.csv")).click(".finding .way")
    assert page.text(".tile[aria-current] .switch").startswith("? ")
    assert "spine2" in page.click(".tile[aria-current]").text("h2.part") and "GUID" not in page.text("dl")


def test_adapters_without_names_are_not_one_host(tmp_path, page):
    text = re.sub(r"node0000[12] mlx5_0", "MT25408 ConnectX Mellanox Technologies", fattree(1, 4))
    page.open(report(tmp_path, text)).search("0x0002c90300100010").press("Enter")
    assert page.text("h2.part").startswith("Adapter") and len(page.each("#ports tbody tr")) == 1


def test_a_finding_shows_the_figure_of_each_place(tmp_path, page):
    fabric = rail_tree(2, 4, 8, 8)
    fabric.unplug(fabric.leaves[5], 1)
    text = page.open(report(tmp_path, fabric.text())).text()
    assert "7 of 8 uplinks" in text and "It does not say when it was made" in page.text("#when")


def test_the_keyboard_reaches_a_switch(tmp_path, page):
    page.open(report(tmp_path, fattree(1, 4)))
    for _ in range(30):
        if not page.each(".tile:focus"):
            page.press("Tab")
    assert page.press("Enter").text("h2.part").startswith("Switch")


def test_a_phone_breaks_no_name_and_needs_no_sideways_scrolling(railed, page):
    page.open(railed).look(PHONE)
    for address in every_view(page):
        assert page.ask("document.documentElement.scrollWidth") <= PHONE[0], address
        assert set(page.each("td a", "it.getClientRects().length")) <= {1}, address


def test_paper_has_the_faulty_switches_and_no_healthy_ports(railed, page):
    def pages():
        return len(re.findall(rb"/Type /Page\b", page.printed()))

    page.open(railed).look((718, 1000), media="print")
    shown = page.each(".tile", "it.offsetWidth > 0 && it.getBoundingClientRect().right <= innerWidth && it.innerText")
    assert [each.split()[0] for each in shown if each] == ["leaf11", "leaf13"] and pages() == 1
    assert len([each for each in page.go("#/ports").each("tbody tr", "it.offsetHeight") if each]) == 4 and pages() == 1


def test_a_roce_host_has_its_page(tmp_path, page):
    host = Host(tmp_path / "sys")
    rails = [host.adapter(f"mlx5_{number}", NDR, roce=True) for number in range(2)]
    with service(f"--interval 1s --sysfs-root {host.root} --checks /dev/null") as process:
        page.open(f"http://127.0.0.1:{process.port}/")
        assert "Map" not in page.text("#tabs") and page.text("#ports").count("400 Gb/s") == 2
        assert "eth2" in page.text(".cards") and "rail" in page.text(".cards")

        write(rails[1].port / "counters", {"link_downed": 4})
        page.await_text(".finding", "link-flap")
        assert "LinkDownedCounter 4" in page.click(".finding .places a").text("#ports")
        for typed in ("eth2", "mlx5_1:1", "mlx5_1/1", "0x0002c90300500020"):
            assert page.search(typed).each("tbody td:first-child", "it.innerText.split(' ')[1]") == ["mlx5_1"], typed


def test_the_mesh_has_its_matrix_and_suspects(tmp_path, page):
    hosts = [f"gpu{number}" for number in range(1, 6)]
    pairs = [(one, other) for one in hosts for other in hosts if one != other]
    table = "from,to,gbps\n" + "".join(",".join(pair) + (",90\n" if "gpu3" in pair else ",190\n") for pair in pairs)
    execute(f"ibmesh --merge --html {tmp_path}/mesh.html", input=table.encode())

    page.open(tmp_path / "mesh.html")
    assert page.each(".matrix tr")[3].split() == ["3", "gpu3", *"SSSS"] and len(page.each(".matrix .poor")) == 8
    assert page.each("h2")[0] == "Suspects" and "gpu3" in page.each("td")[0]
