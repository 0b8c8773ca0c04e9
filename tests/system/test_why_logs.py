"""ibwhy on a log alone: lines from public reports, lines that real programs print in the guest, and damaged files."""
import csv
import gzip
import lzma
import os
import random
import subprocess

import pytest

from job_logs import LAUNCHERS, SHAPES, Log, Rank
from lab import BIN, ROOT, execute

REPORTS = ROOT / "tests/reports"
with open(REPORTS / "expected.tsv") as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))


def why(content, options="--json"):
    data = content if isinstance(content, bytes) else content.encode()
    return execute(f"ibwhy --offline {options}", input=data, env={**os.environ, "TZ": "UTC"})


def first_line_of(answer):
    first = (answer["evidence"] or [{}])[0]
    ends = (first.get(end, {}) for end in ("from", "to"))
    return first.get("symptom", ""), *(" ".join(end.values()) for end in ends)


@pytest.mark.parametrize("report", EXPECTED, ids=lambda report: report["name"])
def test_a_public_report(report):
    answer = why((REPORTS / f"{report['name']}.log").read_bytes()).json
    assert (answer["verdict"], *first_line_of(answer)) == tuple(map(report.get, ("verdict", "symptom", "from", "to")))


def two_failures(shape="2.29", launcher="srun"):
    log, peer = Log(shape, launcher), Rank("gpu07", "mlx5_2", 77)
    log.start(peer, 1798000000)
    log.fail(Rank("gpu03", "mlx5_2", 33), peer, 1798000500.001)
    log.fail(Rank("gpu04", "mlx5_2", 44), peer, 1798000500.002)
    return log.text


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_under_each_launcher_with_the_ranks_mixed(shape):
    for launcher in LAUNCHERS if shape != "perftest" else ["srun", "pdsh", "kubectl", "journalctl"]:
        answer = why(two_failures(shape, launcher)).json
        writers = [each["from"].get("host") or each["from"]["address"] for each in answer["evidence"]]
        peers = {each.get("to", {}).get("host") or each.get("to", {}).get("address") for each in answer["evidence"]}

        assert writers in (["gpu03", "gpu04"], ["LID 33", "LID 44"]), launcher
        assert peers == {None if shape == "2.3" else "LID 77" if shape[:3] in ("ucx", "per") else "gpu07"}, launcher
        if launcher in ("kubectl", "journalctl"):
            assert answer["evidence"][0]["time"][4:19] == "-12-23T04:35:00"


NCCL = "gpu03:41:42 [0] net_ib.cc:1 NCCL WARN "
COMPLETION = NCCL + "NET/IB: Got completion from peer 192.0.2.8<1> with status={} opcode=0 len=0 vendor err {} (Send) "
MODIFY = NCCL + "Call to ibv_modify_qp failed with {}, on dev mlx5_1:1, curr state {}, next state {}, "
MODIFY += "local GID index 3, local GID ::ffff:198.51.100.3, remote GID ::ffff:203.0.113.8"
KERNEL = "Dec 23 04:35:00 gpu03 kernel: mlx5_core 0000:3b:00.0: "


@pytest.mark.parametrize(
    "line, verdict, status, step",
    [
        (COMPLETION.format(12, 129) + "localGid fe80::1 remoteGidsfe80::2", "configuration", 0, "NCCL_IB_GID_INDEX"),
        (MODIFY.format("22 Invalid argument", "INIT", "RTR"), "configuration", 0, "ibaddr --gids"),
        (MODIFY.format("22 Invalid argument", "RESET", "INIT"), "configuration", 0, "partition"),
        (MODIFY.format("110 Connection timed out", "INIT", "RTR"), "configuration", 1, "ibmesh -C mlx5_1 203.0.113.8"),
        (COMPLETION.format(4, 81), "configuration", 0, "ACS"),
        (NCCL + "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory", "configuration", 0, "ulimit -l"),
        (COMPLETION.format(10, 136), "application", 0, "program"),
        (COMPLETION.format(13, 135), "application", 0, "program"),
        (COMPLETION.format(5, 249), "unknown", 1, "logs of all"),
        (NCCL + "socketProgress: Connection closed by remote peer gpu08<1>", "unknown", 1, "logs of all"),
        (NCCL + "NET/IB : mlx5_1:1 async fatal event: local catastrophic error", "host", 1, "replace the adapter"),
        (KERNEL + "Port module event: module 0, Cable unplugged", "link", 1, "Plug"),
        (KERNEL + "Port module event[error]: module 0, Cable error, High Temperature", "link", 1, "fans"),
        (KERNEL + "Detected insufficient power on the PCIe slot (27W).", "host", 1, "75 W"),
        (KERNEL + "ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)", "unknown", 1, "NCCL_DEBUG"),
        ("*** JOB 7 ON gpu03 CANCELLED AT 2026-12-23T04:35:00 DUE TO TIME LIMIT ***", "application", 0, "more time"),
    ],
)
def test_each_cause_has_its_next_step(line, verdict, status, step):
    run = why(line)
    assert (run.json["verdict"], run.status) == (verdict, status) and step in run.json["next_step"]


def test_the_order_is_that_of_the_times_and_not_of_the_files(tmp_path):
    late, early = Log(), Log()
    late.fail(Rank("gpu01"), Rank("gpu02"), 1798000040)
    early.fail(Rank("gpu02"), Rank("gpu03"), 1798000000)
    (tmp_path / "a.log").write_text(late.text)
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(b"\n\n" + early.text.encode()))

    first = why("", f"--json {tmp_path}/a.log {tmp_path}/b.log.gz").json["evidence"][0]
    assert (first["file"], first["line"], first["from"]["host"]) == (f"{tmp_path}/b.log.gz", 3, "gpu02")
    chosen = why("", f"--json --since @1798000020 {tmp_path}/a.log {tmp_path}/b.log.gz").json
    assert [each["from"]["host"] for each in chosen["evidence"]] == ["gpu01"]


def test_an_error_that_the_job_survived_hours_ago_is_no_cause():
    log = Log("2.29", "kubectl")
    log.write(Rank("gpu03"), 1798000000, "CUDA out of memory; retrying with a smaller batch")
    log.warn(Rank("gpu03"), 1798000001, "NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)")
    log.fail(Rank("gpu03"), Rank("gpu07"), 1798010000)
    assert why(log.text).json["verdict"] == "unknown"


SAVED_AS = {
    "CRLF and a BOM": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "upper case": lambda text: text.upper().encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "colours": lambda text: text.replace("gpu0", "\x1b[36mgpu0").replace("NCCL", "\x1b[0mNCCL").encode(),
    "gzip in two parts": lambda text: gzip.compress(text[:150].encode()) + gzip.compress(text[150:].encode()),
    "junk": lambda text: random.Random(1).randbytes(3 << 20) + b"\n" + text.encode() + b"x" * (5 << 20),
    "progress bars": lambda text: text.replace("\n", "\n" + " 50%|#####     | 5/10\r" * 20000).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_as_people_save_it(form):
    def essence(answer):
        return answer["verdict"], [str((each["time"], each["from"], each["to"])).lower() for each in answer["evidence"]]

    assert essence(why(SAVED_AS[form](two_failures())).json) == essence(why(two_failures()).json)


def test_text_from_a_log_stays_text():
    line = COMPLETION.format(12, 129) + "\x1b]0;a\x07\x9b2J\x08 $(reboot) localGid ::ffff:198.51.100.3 hca mlx5_0;id"
    run = why(line, "--host 'x\x1b[2J'")
    assert "$(reboot)" in run.out and all(c == "\n" or c.isprintable() for c in run.out)
    assert why(line).json["next_step"].startswith("On gpu03, test the path with: ibmesh -C mlx5_0 PEER.")


def test_a_log_that_cannot_be_read_costs_only_that_log(tmp_path):
    (tmp_path / "good").write_text(two_failures())
    (tmp_path / "cut.gz").write_bytes(gzip.compress(two_failures().encode() + random.Random(1).randbytes(9000))[:-99])
    (tmp_path / "log.xz").write_bytes(lzma.compress(two_failures().encode()))

    for name, cause in {"missing": "No such file", "log.xz": "packed with xz", ".": "directory"}.items():
        alone, beside = (why("", f"--json {tmp_path}/{name} {more}") for more in ("", tmp_path / "good"))
        assert (alone.status, beside.status, beside.json["failed_pairs"]) == (2, 1, 2)
        assert cause in alone.json["errors"][0]["message"]

    cut = why("", f"--json {tmp_path}/cut.gz").json
    assert "cut short" in cut["errors"][0]["message"] and cut["failed_pairs"] == 2


@pytest.mark.parametrize(
    "options, words",
    [("--zone Mars", "no offset"), ("--since 1h --until 2h", "after"), ("--db /missing.db", "No such file"),
     ("--host-map /dev/null", "names no pod"), ("--host a --host b", "only once")],
)
def test_bad_usage(options, words):
    run = why(two_failures(), options)
    assert run.status == 2 and words in run.err


def test_a_flood_of_pairs_is_bounded_and_said():
    lines = (COMPLETION.format(12, 129).replace("gpu03", f"gpu{number}") + "\n" for number in range(30000))
    answer = why("".join(lines)).json
    assert answer["failed_pairs"] == 2000 and "10000 later lines" in answer["not_looked_at"][-1]
    assert answer["suspects"][0]["address"] == "192.0.2.8"


def test_a_terminal_is_not_waited_for():
    done = subprocess.run(["script", "-qec", BIN / "ibwhy", "/dev/null"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "name a log" in done.stdout


LISTENING = "until ss -ltn | grep -q :18515; do sleep 0.1; done"
PERFTEST = "ib_write_bw -F -n 50 -t 4 -x {}"


@pytest.mark.parametrize(
    "command, verdict, symptom",
    [
        ("rping -c -I 192.0.2.1 -a 192.0.2.2 -p 9 -C 1", "application", "no_listener"),
        ("rping -c -I 192.0.2.1 -a 192.0.2.99 -C 1", "unknown", "no_answer"),
        ("ib_write_bw -d rxe0 -x 1 192.0.2.2", "application", "no_listener"),
        (
            f"{PERFTEST.format(1)} -d rxe1 >/dev/null 2>&1 & {LISTENING}; "
            f"prlimit --memlock=4096 setpriv --reuid=65534 {PERFTEST.format(1)} -d rxe0 192.0.2.2",
            "configuration",
            "locked_memory",
        ),
        (
            f"{PERFTEST.format(1)} -d rxe1 >/dev/null 2>&1 & {LISTENING}; {PERFTEST.format(0)} -d rxe0 192.0.2.2",
            "configuration",
            "gid_index",
        ),
        (
            f"{PERFTEST.format(1)} -d rxe1 -s 64 >/dev/null 2>&1 & {LISTENING}; {PERFTEST.format(1)} -d rxe0 192.0.2.2",
            "application",
            "refused_request",
        ),
    ],
    ids=["rping refused", "rping unanswered", "no server", "locked memory", "GID index", "wrong size"],
)
def test_what_perftest_and_rping_really_print(guest, command, verdict, symptom):
    printed = guest.run(f"exec 2>&1; {command}; jobs -p | xargs -r kill; wait").out
    answer = why(printed).json
    assert (answer["verdict"], first_line_of(answer)[0]) == (verdict, symptom), printed
