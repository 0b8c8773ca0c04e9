"""vendstat against the stock tool."""
import struct

import pytest

from canned import Agent, noise

GENERAL_INFO, CONFIG_SPACE, GROUP_INFO, GROUP_CONFIG = 0x17, 0x50, 0x90, 0x91
INFINISCALE3 = 0xB924


def general_info(device_id, psid=b"MT_0000000063"):
    info = bytearray(noise(224, device_id))
    info[2:4] = device_id.to_bytes(2, "big")
    info[48:64] = psid.ljust(16, b"\0")
    for word in (64, 68, 72, 76):  # the stock tool prints these with a sign
        info[word] &= 0x7F
    return bytes(info)


def records(count):
    """The modifier of a request for that many."""
    return 2 << 22 | count << 16


@pytest.fixture
def agent(tree):
    """Answers start after the vendor key."""
    answers = {(0x01, 0): noise(72), (GENERAL_INFO, 0): general_info(INFINISCALE3)}
    answers.update({(CONFIG_SPACE, records(count)): noise(12 * count, count) for count in (1, 2, 8, 18)})
    answers[CONFIG_SPACE, records(16)] = noise(24) + bytes(12) + noise(156, 1)
    for port in (0, 1, 12):
        answers[GROUP_INFO, port] = struct.pack(">3I", 2, 0x107, port * 0x10E)
        answers[GROUP_CONFIG, port] = struct.pack(">3I", 0, 2, 8)
    return Agent(tree, 0x0A, 32, answers)


@pytest.mark.parametrize(
    "arguments",
    [
        "-N 2",
        "-N",
        "-w 2",
        "-Nw -G 0x0002c90300a00000",
        "-i 2 12",
        "-i 2",
        "-i",
        "-c 2,8 2 12",
        "-R f0014 2",
        "--Read 0x10,ff00 -R fffffffc 2",
        " ".join(f"-R {4 * index + 4:x}" for index in range(18)) + " 2",
        "-W 1234,89abcdef 2",
        "-W 10,0x1234,ff0 --Write 14,5 -R 18 2",
    ],
    ids=lambda text: text[:24],
)
def test_a_run_is_stocks(agent, arguments):
    assert agent.same_as_stock("vendstat " + arguments).out


@pytest.mark.parametrize("device_id", [0x01B3, 0x0245, 0x1002, 0x1003, 0x101B, 0x1BD5, 0xC73B, 0xD2F0], ids=hex)
def test_the_versions_lie_where_the_device_has_them(agent, device_id):
    agent.answers[GENERAL_INFO, 0] = general_info(device_id)
    assert f"0x{device_id:04x}" in agent.same_as_stock("vendstat -N 2").out


@pytest.mark.parametrize("device_id", [0xD2F2, 0xD2F4, 0x1021], ids=hex)
def test_newer_devices_have_only_the_wide_version(agent, device_id):
    """The stock tool prints 00.00.00 for them."""
    info = bytearray(general_info(device_id))
    info[32:36], info[68:80] = bytes(4), struct.pack(">3I", 31, 2014, 2084)
    agent.answers[GENERAL_INFO, 0] = bytes(info)
    assert "31.2014.2084" in agent.ours("vendstat -N 2")[0].ok().out


def test_json(agent):
    both = agent.ours("vendstat -Nw --json 2")[0].ok().json
    assert (both["general_info"]["hw_dev_id"], both["general_info"]["fw_psid"]) == (INFINISCALE3, "MT_0000000063")
    assert len(both["xmit_wait"]) == 24 and both["xmit_wait"][2] == {"port": 6, "address": 0x10313C, "ticks": 0}
    assert agent.ours("vendstat -i --json --node pod00-leaf00 12")[0].json["group_masks"] == [0x107, 12 * 0x10E]
    address, data, mask = struct.unpack(">3I", agent.answers[CONFIG_SPACE, records(1)])
    read = agent.ours("vendstat -R 4 --json 2")[0].json
    assert read["records"] == [{"address": address, "data": data & mask, "mask": mask}]


def test_a_psid_stays_text(agent):
    psid = b"\x1b[2J\n\xff0123456789"  # all 16 bytes, with no end mark
    agent.answers[GENERAL_INFO, 0] = general_info(0x101B, psid)
    assert "fw_psid:     ' [2J  0123456789'\n" in agent.ours("vendstat -N 2")[0].out
    assert agent.ours("vendstat -N --json 2")[0].json["general_info"]["fw_psid"] == psid.decode("latin-1")


@pytest.mark.parametrize(
    "arguments, shown", [("-c 2,8 2 12", "port 12: group0 2 group1 8"), ("-W 10,1234,ff0 2", "0x230 under mask 0xff0")]
)
def test_a_change_has_a_dry_run_and_is_sent_once(agent, arguments, shown):
    run, requests = agent.ours("vendstat --dry-run " + arguments)
    assert requests == [] and run.ok().out.startswith("Would set:\n") and shown in run.out
    dry, real = (agent.ours(f"vendstat --json {flag} {arguments}")[0].ok() for flag in ("--dry-run", ""))
    assert dry.json["would_set"] == real.json["after"] and real.wire["sets"] == 1
    agent.silent_sets = True
    run, requests = agent.ours("vendstat -t 50 " + arguments)
    assert (run.status, len(requests)) == (255, 1) and "may or may not have taken effect" in run.err


def test_what_did_not_happen_is_said(agent):
    assert "now reports group0 2 group1 8" in agent.ours("vendstat -c 0,1 2 12")[0].ok().err
    run, requests = agent.ours("vendstat -c 0,1 -i 2 12")
    assert "ignoring -c because of -i" in run.ok().err and requests == agent.stock("vendstat -c 0,1 -i 2 12")[1]


@pytest.mark.parametrize(
    "arguments, words, status",
    [
        ("2", "Give -N", 255),
        ("-i 2 255", "the port must be", 255),
        ("-c 1 2", "two decimal numbers", 2),
        ("-c 1,256 --node pod00-leaf00", "from 0 to 255", 2),
        ("-R 1,2,3 2", "ADDRESS[,MASK]", 2),
        ("-R 4 -W 4 2", "ADDRESS,VALUE[,MASK]", 2),
        ("-W 4,100000000 2", "the value of -W must be a hex number of at most 32 bits", 2),
        ("-W 4,1 " * 19 + "2", "at most 18 times", 2),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_arguments_send_nothing(agent, arguments, words, status):
    agent.refuses("vendstat " + arguments, words, status)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-w 2", "only an InfiniScale III"),
        ("-i 2 12", "claims 56 groups"),
        ("-R 4 -R 8 -R c -W 4,1 2", "does not support this attribute"),
    ],
)
def test_failures(agent, arguments, words):
    agent.answers.update({(GENERAL_INFO, 0): general_info(0x101B), (GROUP_INFO, 12): struct.pack(">I", 56)})
    run, _ = agent.ours("vendstat " + arguments)
    assert (run.status, run.out, run.wire["sets"]) == (255, "", 0) and words in run.err
