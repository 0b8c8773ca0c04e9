"""ibdoctor says OK only about what it saw: what it could not judge is listed, and can make the result unknown."""
import json
import os
import random
import sqlite3
from types import SimpleNamespace

import pytest

import db_csv
import evidence
import scoreboard
from capture_cases import Capture
from lab import execute, wait_until
from monitoring import fetch, service
from shapes import EDR, HDR, Host, rail_tree, set_acs, write


def coverage(run, check):
    """How many subjects were judged, how many there are, and the count for each reason."""
    entry = next(each for each in run.json["coverage"] if each["check"] == check)
    return entry["judged"], entry["total"], {each["reason"]: each["count"] for each in entry["reasons"]}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "sys")


def local(host, options="--json"):
    return execute(f"ibdoctor --local --window 1ms --sysfs-root {host.root} --state {host.root}/state {options}")


def test_the_kernels_log_tells_why_a_rail_is_down_and_a_closed_one_is_not_judged(host):
    host.adapter("mlx5_0", HDR)
    rail = host.adapter("mlx5_1", HDR)
    rail.unplug()
    event = f"6,1,500000000,-;mlx5_core {rail.pci.name}: Port module event: module 0, Cable unplugged"
    write(host.root, {"kmsg": event})

    (finding,) = (each for each in local(host).json["findings"] if each["severity"] != "note")
    assert finding["check"] == "port-down" and "the module was unplugged, at 20" in finding["evidence"]

    (host.root / "kmsg").unlink()
    (host.root / "kmsg").mkdir()
    assert coverage(local(host), "kernel-events") == (0, 2, {"kernel_log_closed": 2})


@pytest.mark.parametrize("part", range(2))
def test_a_fault_is_found_or_not_judged_whichever_evidence_is_missing(part):
    """EVIDENCE_REMOVALS=1000 tries nearly all, which takes minutes."""
    most, tried, wrong = int(os.environ.get("EVIDENCE_REMOVALS", 20)), 0, []
    for title, case in scoreboard.every_case([part], scoreboard.ALL_KINDS[part::2]):
        count, mistakes = evidence.try_removals(title, case, most)
        tried, wrong = tried + count, wrong + mistakes

    assert wrong == [] and tried > 10 * len(scoreboard.ALL_KINDS[part::2])


@pytest.mark.parametrize("check", ["counter-saturated", "old-errors"])
def test_a_port_without_one_error_counter_is_not_judged_on_the_others(check, tmp_path):
    capture = Capture(random.Random(1), tmp_path)
    capture.change("PM_INFO", SymbolErrorCounter="N/A", SymbolErrorCounterExt="N/A")

    (coverage,) = (each for each in capture.case_at_victim().run("-v").json["coverage"] if each["check"] == check)
    assert coverage["judged"] == coverage["total"] - 1


def test_the_counts_add_up_and_checked_means_judged(tree):
    run = tree.ours("ibdoctor --json --window 1ms --routes")
    names = [each["check"] for each in execute("ibdoctor --list-checks --json").json["checks"]]
    assert [each["check"] for each in run.json["coverage"]] == names

    for each in run.json["coverage"]:
        assert each["judged"] + sum(reason["count"] for reason in each["reasons"]) == each["total"], each
        assert (each["check"] in run.json["checked"]) == (each["judged"] > 0)
    assert sorted(run.json["checked"] + [each["check"] for each in run.json["not_checked"]]) == sorted(names)

    ends = sum(" - " in line for line in tree.stock("ibnetdiscover -p").out.splitlines())
    assert coverage(run, "link-errors") == (ends, ends, {})
    assert coverage(run, "link-degraded") == (ends // 2, ends // 2, {})
    assert coverage(run, "route-unreachable") == (32 * 31, 32 * 31, {})


def test_the_summary_is_the_verdict_and_at_most_three_lines(tree):
    lines = tree.ours("ibdoctor --window 1ms --skip old-errors").out.split("\n\n")[-1].splitlines()
    assert 2 <= len(lines) <= 4 and sum(line.startswith("Found ") for line in lines) == 1
    assert "--routes" in lines[-1] and "roce" not in " ".join(lines).lower()

    verbose = tree.ours("ibdoctor --window 1ms -v").out
    assert "\nlink-degraded: judged 96 of 96 cables\n" in verbose and "\nlossless-class" not in verbose


def test_a_driver_whose_error_counters_are_unknown_is_not_judged(host):
    card = host.adapter("other_0", EDR, roce=True, driver="other")
    for errors in (0, 5_000_000):
        write(host.root / "ethernet" / card.netdev, {"statistics": f"bad_frames: {errors}\ncarrier_down_count: 1"})
        run = local(host)

    assert run.json["findings"] == [] and not {"link-errors", "driver-errors"} & set(run.json["checked"])
    assert coverage(run, "link-errors") == (0, 1, {"no_counter": 1})
    assert "Link errors" in local(host, "").out
    assert local(host, "--only link-errors").status == 3


def test_unknown_pfc_and_unreadable_acs_are_not_judged(host):
    rail = host.adapter("mlx5_0", HDR, roce=True, bridges=[None] * 3)
    host.gpu_beside(rail)
    assert coverage(local(host), "gpu-acs") == (1, 1, {})

    # Others than root get the first 64 bytes.
    set_acs(rail.pci.parent, True)
    os.truncate(rail.pci.parent / "config", 64)
    run = local(host)
    assert coverage(run, "gpu-acs") == (0, 1, {"acs_needs_root": 1})
    assert coverage(run, "lossless-class") == (0, 1, {"no_pfc": 1})


def test_a_rate_without_a_limit_is_not_judged(tmp_path):
    database = db_csv.healthy(2, 4)
    whole = execute(f"ibdoctor --json --load-cache {database.write(tmp_path)}")
    database.row("PORTS", db_csv.leaf(0), 1)["FECActv"] = 1
    run = execute(f"ibdoctor --json --load-cache {database.write(tmp_path)}")

    judged, total, _ = coverage(whole, "cable-ber")
    assert judged == total and coverage(run, "cable-ber") == (total - 1, total, {"no_limit": 1})
    text = execute(f"ibdoctor --cables --load-cache {database.write(tmp_path)} --skip cable-light,overheating").out
    assert f"Bit errors: judged {total - 1} of {total} link ends (1: no limit is known).\n" in text


def test_a_fabric_without_any_counter_is_unknown(tmp_path):
    database = db_csv.healthy(2, 4)
    for section in ("PM_INFO", "PM_DELTA"):
        for row in database[section]:
            row.update({name: "N/A" for name in row if name not in ("NodeGUID", "PortGUID", "PortNumber")})

    run = execute(f"ibdoctor --brief --load-cache {database.write(tmp_path)} --severity counters-unreadable:note")
    assert (run.status, run.out) == (3, "UNKNOWN: no ports counters could be read\n")


@pytest.mark.parametrize("checks", ["sm-missing", "link-errors,link-slow", "roce", "optics"])
def test_what_was_asked_for_by_name_must_judge_something(tmp_path, checks):
    (tmp_path / "fabric").write_text(rail_tree(racks=2, rails=1, hosts=4, spines=2).text())
    assert execute(f"ibdoctor --load-cache {tmp_path}/fabric").status == 0

    run = execute(f"ibdoctor --json --load-cache {tmp_path}/fabric --only {checks} --bundle {tmp_path}/bundle")
    assert (run.status, run.json["status"]) == (3, "unknown") and "judged nothing" in run.err
    assert execute(f"ibdoctor --load-cache {tmp_path}/bundle").status == 3


def test_cables_that_tell_nothing_are_unknown_also_from_a_bundle(tmp_path):
    database = db_csv.healthy()
    del database["CABLE_INFO"], database["NODES_INFO"]
    for row in database["PORTS"]:
        row["FECActv"] = 1
    command = f"ibdoctor --load-cache {database.write(tmp_path)}"
    assert execute(command).status == 0

    run = execute(f"{command} --cables --bundle blind.gz", cwd=tmp_path)
    assert run.status == 3 and "--cables judged nothing" in run.err and "the result is unknown" in run.out
    assert "--cables judged nothing" in execute("ibdoctor --load-cache blind.gz", cwd=tmp_path).err


def test_a_burn_in_needs_a_history_that_covers_it(fresh):
    for _ in range(2):
        fresh.ours("ibcollect --fabric --db history.db").ok()
    doctor = "ibdoctor --window 1ms --skip host --db history.db"

    run = fresh.ours(f"{doctor} --since 48h")
    assert run.status == 3 and "of the 2 days asked for" in run.out
    history = fresh.ours(f"{doctor} --since 48h --json").json["history"]
    assert round(history["asked_seconds"], -2) == 172_800 and 0 < history["covered_seconds"] < 60

    # Nobody asked for the default of 24 hours.
    run = fresh.ours(doctor)
    assert run.status == 0 and "the history covers" in run.out

    # Move the first sample back by 30 hours.
    with sqlite3.connect(fresh.directory / "history.db") as db:
        shifts = "time_ms = time_ms - 108000000, clock_ms = clock_ms - 108000000"
        db.execute(f"UPDATE run SET {shifts} WHERE id = (SELECT min(id) FROM run)")
    db.close()
    run = fresh.ours(f"{doctor} --since 48h")
    assert run.status == 0 and "covers 30 hours of the 2 days" in run.out


def test_many_findings_of_one_check_are_a_count_and_the_worst_few(tmp_path):
    (tmp_path / "fabric").write_text(rail_tree(racks=2, rails=1, hosts=4, spines=2).text())
    rows = [f"rack{number}-leaf,1,other{number},1" for number in range(3000)]
    (tmp_path / "plan.csv").write_text("\n".join(["From,From port,To,To port", *rows]))
    command = f"ibdoctor --load-cache {tmp_path}/fabric --expect {tmp_path}/plan.csv"

    run = execute(command)
    assert len(run.out.splitlines()) < 60 and "WARNING node-missing: 2995 more, of 3000 in all" in run.out
    assert execute(command + " -v").out.count("WARNING node-missing") == 3000
    assert sum(each["check"] == "node-missing" for each in execute(command + " --json").json["findings"]) == 3000


def test_a_finding_whose_place_was_not_judged_has_not_cleared(host, tmp_path):
    rails = [host.adapter(f"mlx5_{number}", HDR, link=(16, 16, 16, 16)) for number in range(2)]
    for rail in rails:
        rail.count(out_of_sequence=0)
    write(rails[0].pci, {"current_link_width": 4})
    (tmp_path / "before").write_text(json.dumps(local(host).json))
    options = f"--json --only pcie-link --new-since {tmp_path}/before"

    (rails[0].pci / "current_link_width").unlink()
    assert local(host, options).json["cleared"] == []
    write(rails[0].pci, {"current_link_width": 16})
    assert [each["check"] for each in local(host, options).json["cleared"]] == ["pcie-link"]


def test_the_service_judges_every_port(tree):
    live = tree.ours("ibdoctor --json --window 1ms")
    with service("--fabric --interval 200ms", tree) as process:

        def served():
            return SimpleNamespace(json=json.loads(fetch(process.port, "/findings.json")))

        wait_until(lambda: "link-errors" in served().json["checked"], "a second sample")
        assert coverage(served(), "link-errors") == coverage(live, "link-errors")
