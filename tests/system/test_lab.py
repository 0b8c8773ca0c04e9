"""The lab's own instruments, on which other tests rest."""
from pathlib import Path

import pytest

from lab import BIN

LEAF = "0x0002c90300a00010"
SILENT = """
    def amend(request, answer, attribute):
        return b"" if request.attribute == attribute else answer"""


def test_a_tool_that_opens_no_port_reports_zeros(tree):
    counts = tree.ours("ibnodes --version").ok().wire
    assert counts["sets"] == 0 and set(counts.values()) == {0}


def test_a_run_without_the_wire_has_no_counts(tree):
    run = tree.ours("ibnodes --version", LD_PRELOAD="").ok()
    with pytest.raises(AssertionError, match="report is missing"):
        run.wire


def test_a_shell_does_not_report_for_a_killed_tool(fresh):
    script = f"{BIN}/smpquery -t 60000 ni 999 & until grep -q began $WIRE_REPORT; do sleep 0.01; done; kill -9 $!"
    run = fresh.ours(["bash", "-c", script], Path("/bin")).ok()
    assert "sets=0" in run.report
    with pytest.raises(AssertionError, match="report is missing"):
        run.wire


def test_firmware_holds_for_both_suites_until_its_block_ends(tree):
    def statuses():
        return [run(f"smpquery -t 50 -D {what} 0,1").status for run in (tree.ours, tree.stock) for what in ("nd", "si")]

    with tree.firmware(SILENT, attribute=0x12):
        assert statuses() == [0, 255, 0, 255]
    assert statuses() == [0, 0, 0, 0]


def test_a_counter_grows_with_each_read(fresh):
    lid = fresh.lid(LEAF)
    with fresh.firmware("growing", counters=[(lid, 2, "PortRcvErrors", 5)]):
        shown = fresh.stock(f"perfquery -l {lid} 2,3,2").ok().out
    assert [line.split(".")[-1] for line in shown.splitlines() if line.startswith("PortRcvErrors")] == ["5", "0", "10"]


def test_a_pause_and_a_slow_table(tree):
    assert tree.stock("smpquery -D ni 0,1", WIRE_PAUSE_MS=300, WIRE_PAUSE_AFTER=1).ok().seconds >= 0.3
    slow = tree.stock("saquery NR", WIRE_TABLE_MS=300).ok()
    assert slow.seconds >= 0.3 and slow.wire["tables"] == 1
