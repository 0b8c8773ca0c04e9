"""ibcollect under cron: kills, second runs, foreign files and options."""
import json
import os
import random
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from lab import BIN, ROOT, execute, words


@pytest.fixture
def collect(sysfs, tmp_path):
    sysfs.port("mlx5_0", counters__port_xmit_data=1000, counters__symbol_error=1)
    return f"ibcollect --sysfs-root {sysfs.root} --db {tmp_path}/h.db --textfile {tmp_path}/m.prom"


def start(command, **options):
    tool, *arguments = words(command)
    return subprocess.Popen([BIN / tool, *arguments], **options)


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_killed_at_100_moments(collect, sysfs, tmp_path):
    for port in range(2, 30):
        sysfs.port("mlx5_0", port, counters__port_xmit_data=port)
    moments = random.Random(1)
    length = execute(collect).ok().seconds
    lines = (tmp_path / "m.prom").read_text().count("\n")
    stored = []
    for kill in range(100):
        if kill % 10 == 0:  # also while the file is being created
            for file in tmp_path.glob("h.db*"):
                file.unlink()
            stored = []
        collector = start(collect + " --interval 1ms" * (kill % 2))
        time.sleep(moments.uniform(0, length * (1 + 2 * (kill % 2))))
        collector.kill()
        collector.wait()
        text = (tmp_path / "m.prom").read_text()
        assert text.count("\n") == lines and text.endswith("\n")
        execute(collect).ok()
        assert query(tmp_path / "h.db", "PRAGMA integrity_check") == [("ok",)]
        now = query(tmp_path / "h.db", "SELECT * FROM samples ORDER BY run, port")
        assert now[: len(stored)] == stored and len(now) > len(stored) and len(now) % 29 == 0
        stored = now


def test_a_second_run_leaves_while_a_reader_may_stay(collect, sysfs, tmp_path):
    first = start(collect + " --interval 20ms --json", stdout=subprocess.PIPE)
    try:
        assert [json.loads(first.stdout.readline())["complete"] for _ in range(3)] == [True] * 3
        for output in (f"--db {tmp_path}/./h.db", f"--textfile {tmp_path}/m.prom"):
            second = execute(f"ibcollect --sysfs-root {sysfs.root} {output}")
            assert second.status == 2 and "another run is writing" in second.err
        assert execute(f"ibhistory --db {tmp_path}/h.db --json").ok().json["samples"] >= 3
    finally:
        first.terminate()
        first.communicate()
    assert first.returncode == 0


@pytest.mark.parametrize("other_name", ["h.db", "./h.db", "here/h.db"])
def test_a_textfile_never_replaces_the_history(collect, sysfs, tmp_path, other_name):
    (tmp_path / "here").symlink_to(tmp_path)
    run = execute(f"ibcollect --sysfs-root {sysfs.root} --db h.db --textfile {other_name}", cwd=tmp_path)
    assert run.status == 2 and "a file of its own" in run.err and not list(tmp_path.glob("h.db*"))


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_foreign_or_newer_file_is_refused_untouched(collect, tmp_path, kind):
    path = tmp_path / "h.db"
    if kind == "newer":
        execute(collect).ok()
    if kind == "text":
        path.write_text("notes\n")
    else:
        query(path, "PRAGMA user_version = 4" if kind == "newer" else "CREATE TABLE theirs (x)")
    before = {file: file.read_bytes() for file in tmp_path.glob("h.db*")}
    for command in (collect, f"ibhistory --db {path}"):
        run = execute(command)
        assert run.status == 2 and "left untouched" in run.err
    assert {file: file.read_bytes() for file in tmp_path.glob("h.db*")} == before


def test_a_version_1_history_opens_whole(collect, tmp_path):
    with closing(sqlite3.connect(tmp_path / "h.db")) as database:
        database.executescript((ROOT / "tests/system/history-v1.sql").read_text())
    execute(collect + " --host old --retain 99y").ok()
    report = execute(f"ibhistory --db {tmp_path}/h.db --since 1971-01-01 --json").ok().json
    assert report["samples"] == 3 and report["busy"][0]["transmit_bytes"] == 2000 + 4000
    assert [(row["counter"], row["growth"]) for row in report["error_growth"]] == [("symbol_error", 4 + 1)]


def test_a_stuck_device_costs_the_deadline_and_an_excluded_one_nothing(collect, sysfs):
    os.mkfifo(sysfs.port("bad", rate=None) / "rate")
    run = execute(collect + " --deadline 1500ms --json")
    assert run.status == 1 and "bad:" in run.err and run.json["ports"][0]["counters"]["transmit_data_bytes"] == 4000
    assert execute(collect + " --exclude bad").ok().err == ""


def test_a_failed_run_leaves_no_old_values(collect, sysfs, tmp_path):
    execute(collect).ok()
    shutil.rmtree(sysfs.root)
    assert execute(collect).status == 2
    text = (tmp_path / "m.prom").read_text()
    assert "rdma_" not in text and 'collect_errors{collector="local"} 1' in text


def test_options_from_a_file(collect, sysfs, tmp_path):
    sysfs.port("other")
    (tmp_path / "conf").write_text(f"sysfs-root={sysfs.root}\nexclude=other\nhost=a\ndb={tmp_path}/from-file.db\n")
    ports = execute(f"ibcollect --options {tmp_path}/conf --host b --json").ok().json["ports"]
    assert [port["name"] for port in ports] == ["b mlx5_0"] and (tmp_path / "from-file.db").exists()
    shipped = (ROOT / "etc/ibcollect.conf").read_text()
    (tmp_path / "conf").write_text("\n".join(line[1:] for line in shipped.splitlines() if line[1:2].isalpha()))
    execute(f"{collect} --local --options {tmp_path}/conf").ok()


@pytest.mark.parametrize(
    "options",
    [
        "--shard 1/2",
        "--fabric --shard 3/2",
        "--interval 0",
        "--retain soon",
        "--csv --json",
        "--clear-saturating",
        "--options /nonexistent",
        "operand",
    ],
)
def test_bad_options_write_nothing(collect, tmp_path, options):
    assert execute(f"{collect} {options}").status == 2 and not list(tmp_path.glob("[hm].*"))
