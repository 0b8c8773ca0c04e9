"""Bundles: what is found from one is what was found live, and an anonymized one gives nobody away."""
import gzip
import json
import re
import zlib
from pathlib import Path

import pytest

import db_csv
import scoreboard
from lab import BIN, execute
from shapes import EDR, HDR, Host, write

LEAF, HOST = "S-0002c90300a00000", "0x0002c90300100051"
NAMES = ("name", "description", "host_name", "host", "peer_name", "serial", "device_text", "file", "address", "gid")


def records(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def texts(value, field=""):
    if isinstance(value, str):
        yield field, value
    for name, member in value.items() if isinstance(value, dict) else ():
        if name not in ("driver_counters", "driver_growth", "settings", "smi", "gsi", "bond", "health", "gpu"):
            yield from texts(member, name)
    for item in value if isinstance(value, list) else ():
        yield from texts(item, field)


def identities(bundle):
    """GUIDs, and the words of names, serial numbers and addresses that no driver or maker has chosen."""
    found = set()
    for field, text in texts(bundle):
        if re.fullmatch("0x[0-9a-f]{16}", text):
            found.add(text[2:])
        elif field in NAMES and not re.fullmatch(r"0000:..:.*|::", text):
            found.update(re.sub(r"^MF0;(.*):.*", r"\1", text).removeprefix("::ffff:").split())
    makers = r"mlx5_\w+|ibp\d+s0|ibs\d+|HCA-\d|ibsim0|localhost|Mellanox|Technologies"
    return {word for word in found if not re.fullmatch(makers, word)}


def shape(value, field=""):
    """A finding without its names."""
    if isinstance(value, dict):
        return {name: shape(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return [shape(item, field) for item in value]
    return (
        value if not isinstance(value, str) or field in ("check", "severity", "counter", "unit", "device") else "text"
    )


def compare(run, directory, title):
    """`run(options)` diagnoses. The anonymized bundle is made from the plain one, so that both have one reading."""
    live = run(f"--json --bundle {directory}/plain.gz").json
    again = execute("ibdoctor --json --load-cache plain.gz --bundle hidden.gz --anonymize", cwd=directory).json
    assert again == live, title
    hidden = execute("ibdoctor --json --load-cache hidden.gz", cwd=directory).json
    assert shape(hidden["findings"]) == shape(live["findings"]), title
    assert [hidden[name] for name in ("summary", "checked")] == [live[name] for name in ("summary", "checked")]
    secrets, text = identities(records(directory / "plain.gz")), json.dumps(records(directory / "hidden.gz")).lower()
    assert secrets and not [it for it in secrets if re.search(rf"(?<![\w.]){re.escape(it.lower())}(?!\w)", text)], title
    assert not [it for it in secrets if len(it) == 16 and it in text], title  # nor inside a raw attribute
    return live


def test_each_case_of_the_scoreboard():
    for title, case, directory in scoreboard.cases(range(len(scoreboard.KINDS))):
        compare(lambda options: execute(f"ibdoctor {options} {case.options}", env=case.environment), directory, title)


def test_each_fault_of_the_cables(tree):
    for seed, case in scoreboard.cable_cases(tree, range(len(scoreboard.CABLE_FAULTS))):
        compare(lambda options: tree.ours(f"ibdoctor {options} {case.options}"), tree.directory, seed)


def test_a_sick_fabric_with_routes_history_and_a_key(fresh):
    fresh.ours("ibcollect --fabric --db history.db").ok()
    fresh.plant(LEAF, 3, SymbolErrorCounter=77)
    fresh.ours("ibcollect --fabric --db history.db").ok()
    fresh.console('Error "H-0002c90300100090"[1] 100')
    options = "-t 50 -y 0x5ec2e75ec2e7 --window 1ms --routes --db history.db --anonymize --bundle direct.gz"
    fresh.ours("ibdoctor " + options)
    assert "node000" not in str(records(fresh.directory / "direct.gz"))
    live = compare(lambda more: fresh.ours(f"ibdoctor {options.split(' --anon')[0]} {more}"), fresh.directory, "")
    assert {"silent-node", "link-errors"} <= {each["check"] for each in live["findings"]}
    bundle = records(fresh.directory / "plain.gz")
    assert bundle[0] == {"format": "fabric-diags bundle", "version": 1, "anonymized": False}
    assert "5ec2e7" not in str(bundle)
    assert [errors["amount"] for port in bundle[2]["snapshot"]["timelines"] for errors in port["errors"]] == [77]
    assert sum("first_reading" in line for line in bundle) > 100
    execute("ibdoctor --load-cache plain.gz --html page.html", cwd=fresh.directory)
    assert '"errors":[77' in (fresh.directory / "page.html").read_text()


def test_a_bundle_holds_the_limits_and_roles_that_decided_its_findings(tmp_path):
    limits = "ASIC,Speed,FEC OPCODE,Media Type,Pre-FEC BER Error,Post-FEC BER Error,Symbol BER Error\n"
    write(tmp_path, {"limits.csv": limits + "7nm,NDR,7,Active,1e-12,1e-13,1e-13"})
    host = Host(tmp_path / "room12")
    host.adapter("fast_room12", HDR)
    host.adapter("rocex0002c9aabbcc", EDR, roce=True, netdev="enx0002c9aabbcc").unplug()

    for options, check in (
        (f"--load-cache {db_csv.healthy().write(tmp_path)} --ber-limits limits.csv", "cable-ber"),
        ("--local --window 1ms --sysfs-root room12 --role enx*:rail", "port-down"),
    ):
        live = execute(f"ibdoctor --json {options} --only {check} --bundle b.gz --anonymize", cwd=tmp_path)
        again = execute("ibdoctor --json --load-cache b.gz", cwd=tmp_path)
        assert live.status == again.status == 1 and len(live.json["findings"]) == len(again.json["findings"])
        assert not re.search("room12|aabbcc|enx|limits.csv", str(records(tmp_path / "b.gz")))


@pytest.fixture(scope="module")
def bundled(tree):
    with tree.firmware("registers"):
        tree.ours("ibdoctor --window 1ms --routes --cables --bundle all.gz")
    return tree


@pytest.mark.parametrize(
    "command",
    [
        "ibnetdiscover -p",
        "iblinkinfo",
        "ibtopo slurm",
        "ibtracert 1 {lid}",
        "dump_fts",
        "ibroute 2",
        "ibqueryerrors",
        "ibcable --csv",
    ],
)
def test_the_tools_work_from_a_bundle(bundled, command):
    command = command.format(lid=bundled.lid(HOST))
    with bundled.firmware("registers"):
        live = bundled.ours(command)
    offline = execute(f"{command} --load-cache all.gz", cwd=bundled.directory)
    assert live.out and (offline.status, offline.out) == (live.status, live.out)


def test_a_job_from_a_bundle(bundled):
    job = "ibdoctor --json --window 1ms --hosts node000[03-18]"
    assert execute(job + " --load-cache all.gz", cwd=bundled.directory).json["links"] == bundled.ours(job).json["links"]


@pytest.mark.parametrize("option, words", [("--routes", "no forwarding tables"), ("--cables", "no cable readings")])
def test_what_a_bundle_lacks_is_an_error(tree, option, words):
    tree.ours("ibdoctor --window 1ms --bundle little.gz")
    run = execute(f"ibdoctor --load-cache little.gz {option}", cwd=tree.directory)
    assert run.status == 3 and words in run.err


def packed(heading, filler, mebibytes):
    """Deflate's blocks can be repeated once the history is flushed, so this takes no time."""
    stream = zlib.compressobj(wbits=31)
    start = stream.compress(heading) + stream.flush(zlib.Z_FULL_FLUSH)
    return start + (stream.compress(filler * (2**20 // len(filler))) + stream.flush(zlib.Z_FULL_FLUSH)) * mebibytes


HEADING = b'{"format":"fabric-diags bundle","version":1}\n'
BAD = {
    "cut short": lambda good: good[:-200],
    "damaged": lambda good: good[:-8] + bytes(8),
    "cut short; Copy": lambda good: gzip.compress(gzip.decompress(good)[:-13]),
    "version 2": lambda good: gzip.compress(gzip.decompress(good).replace(b'"version":1', b'"version":2', 1)),
    "no bundle": lambda _: packed(b"", b"\0", 20_000),
    "limit of 1024 MiB": lambda _: packed(HEADING, b" ", 20_000),
    "1000000 lines": lambda _: packed(HEADING, b'{"activity":{}}\n', 900),
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_bundle_is_refused_in_little_memory_and_writes_nothing(bundled, tmp_path, words):
    (tmp_path / "bad").write_bytes(BAD[words]((bundled.directory / "all.gz").read_bytes()))
    run = execute(
        f"prlimit --as={400 << 20} --fsize=0 {BIN}/ibdoctor --load-cache bad",
        Path("/usr/bin"),
        cwd=tmp_path,
        env={"HOME": tmp_path},
    )
    assert run.status == 3 and words.split(";")[0] in run.err and [it.name for it in tmp_path.iterdir()] == ["bad"]


def test_a_bundle_cannot_make_its_reader_write(bundled, tmp_path):
    text = gzip.decompress((bundled.directory / "all.gz").read_bytes())
    (tmp_path / "unpacked").write_bytes(text.replace(b'"settings":[]', b'"settings":[{"name":"html","value":"x"}]', 1))
    assert "switches" in execute("ibdoctor --load-cache unpacked", cwd=tmp_path, env={"HOME": tmp_path}).out
    assert [it.name for it in tmp_path.iterdir()] == ["unpacked"]
