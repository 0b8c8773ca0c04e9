"""ibccquery and ibccconfig against the stock tools."""
import pytest

from canned import Agent, noise
from lab import Fabric

TOPOLOGY = """switchguid=0x2c90300a00000
Switch 64 "S-0002c90300a00000" # "leaf"
[1] "H-0002c90300100000"[1]

Ca 1 "H-0002c90300100000" # "host"
[1] "S-0002c90300a00000"[1]
"""
LOG, PORTS, TABLE = 0x13, 0x15, 0x17
KEY, NEW_KEY = "0x1122334455667788", "0x99aabbccddeeff01"
FULL_BLOCK = " ".join(f"{index % 4}:{index * 250 + 1}" for index in range(64))


@pytest.fixture(scope="module")
def fabric():
    with Fabric(TOPOLOGY) as running:
        yield running


@pytest.fixture
def agent(fabric):
    """Answers start at the log's place, 32 bytes before that of the other attributes."""
    answers = {(attribute, 0): noise(224, attribute) for attribute in (0x01, *range(0x11, 0x19))}
    answers[LOG, 0] = b"\x01" + noise(223)
    answers[PORTS, 1] = noise(224, 100)
    answers[PORTS, 2] = noise(224, 101)
    answers.update({(TABLE, block): table_block(130, block) for block in range(3)})
    return Agent(fabric, 0x21, 32, answers)


def table_block(limit, seed=0):
    return noise(32) + limit.to_bytes(2, "big") + noise(190, seed)


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"{operation} 2" for operation in "CP CI CK CL SS SP CS TI".split()),
        *(f"SP 2 {port}" for port in (0, 1, 31, 47, 48, 64)),
        f"-c {KEY} congestioninfo 1",
        f"--cck {KEY} CongestionLog 2",
        "-G Timestamp 0x0002c90300a00000",
    ],
)
def test_a_query_is_stocks(agent, arguments):
    assert agent.same_as_stock("ibccquery " + arguments).fields


@pytest.mark.parametrize("kind, first, size, events", [(1, 40, 12, 14), (2, 12, 16, 12)])
def test_a_log_is_shown_without_its_empty_events(agent, kind, first, size, events):
    log = bytearray([kind]) + noise(223)
    log[first + size : first + 2 * size] = bytes(size)
    agent.answers[LOG, 0] = bytes(log)
    agent.same_as_stock("ibccquery CL 2")
    assert len(agent.ours("ibccquery --json CL 2")[0].json["fields"]["events"]) == events


@pytest.mark.parametrize("limit, entries", [(0, 0), (1, 2), (63, 64), (64, 65), (130, 131)])
def test_a_table_is_read_up_to_its_limit(agent, limit, entries):
    agent.answers[TABLE, 0] = table_block(limit)
    # Stock's Get of a later block still carries the block before it, which an agent ignores.
    assert agent.same_as_stock("ibccquery CT 1", compared=256 if limit < 64 else 64).out.count("Entry:") == entries


def test_queries_in_json(agent):
    def fields(arguments):
        return agent.ours("ibccquery --json " + arguments)[0].ok().json["fields"]

    key_info, setting = agent.answers[0x12, 0][32:], agent.answers[0x14, 0][32:]
    assert fields("CK 2")["cc_key"] == "0x" + key_info[:8].hex()
    assert fields("SS --node leaf")["victim_mask"] == "0x" + setting[4:36].hex()
    ports = fields("SP 2")["ports"]
    assert [each["port"] for each in ports] == list(range(65)) and fields("SP --node leaf 50")["ports"] == [ports[50]]
    assert fields("SP 2 34 --ports-per-block 32")["ports"] == [{**ports[50], "port": 34}]
    assert [each["sl"] for each in fields("CS 1")["entries"]] == list(range(16))
    table = fields("CT 1")
    last = int.from_bytes(agent.answers[TABLE, 2][40:42], "big")
    assert table["ccti_limit"] == 130
    assert table["entries"][-1] == {"entry": 130, "cct_shift": last >> 14, "cct_multiplier": last & 0x3FFF}


CHANGES = [
    f"-c {KEY} CK 2 {NEW_KEY} 1 0x1234 0x5678",
    f"SS 2 0x1f2e3d4c 0x{noise(32).hex()} ABC 0xd 201 6 2:12345 54321",
    "SwitchPortCongestionSetting 2 31 1 0 9 77 4660",
    "sp -G 0x0002c90300a00000 0 0 1 15 255 65535",
    "CS 1 0x8001 0xa005 40000 7 130 9",
    f"CT 1 63 0 {FULL_BLOCK}",
    "CT 1 130 2 3:16383 1:2 2:1",
    "CT 1 0 0",
]


@pytest.mark.parametrize("arguments", CHANGES, ids=lambda text: text[:24])
def test_a_change_is_stocks_and_its_dry_run_sets_nothing(agent, arguments):
    assert agent.same_as_stock("ibccconfig " + arguments).wire["sets"] == 1
    dry, real = (agent.ours(f"ibccconfig --json {flag} {arguments}")[0].ok() for flag in ("--dry-run", ""))
    assert dry.wire["sets"] == 0 and dry.json["would_set"] == real.json["after"] != {}


def test_a_dry_run_shows_the_values(agent):
    run, requests = agent.ours("ibccconfig --dry-run CS --node host 1 0x4 200 2 3 4")
    assert requests == [] and run.ok().out.startswith("Would set:\n# CACongestionSetting: Lid 1\n")
    assert list(run.fields.values()) == ["0x0001", "0x0004", "2", "200", "2", "3", "4"]


@pytest.mark.parametrize("size, block, index", [(32, 1, 18), (48, 1, 2)])
def test_a_high_port_changes_alone(agent, size, block, index):
    run, requests = agent.ours(f"ibccconfig SP 2 50 1 1 9 77 0x1234 --ports-per-block {size}")
    assert run.status == 0 and [(mad[3], mad[23]) for _, _, mad in requests] == [(1, block), (2, block)]
    expected = bytearray(agent.answers[PORTS, block][32:])
    expected[4 * index : 4 * index + 4] = bytes([0xC9 | expected[4 * index] & 0x30, 77, 0x12, 0x34])
    assert requests[1][2][64:] == expected


def test_an_unanswered_set_is_not_repeated(agent):
    agent.silent_sets = True
    run, requests = agent.ours("ibccconfig -t 50 CS 1 0 1 2 3 4 5")
    assert (run.status, len(requests)) == (255, 1) and "may or may not have taken effect" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        f"--dry-run CK 2 {NEW_KEY} 1 2 3",
        f"--dry-run --json CK 2 {NEW_KEY} 1 2 3",
        f"--json CK 2 {NEW_KEY} 1 2 3",
        f"CK {NEW_KEY} 1 2 3",
        f"CK {NEW_KEY} 2 1 2 3",
        f"CK 2 1 {NEW_KEY} 2 3",
        f"CK 2 {NEW_KEY}0 1 2 3",
        f"{NEW_KEY} CK 2 1 2 3",
    ],
)
def test_keys_stay_out_of_output_and_logs(agent, arguments):
    run, _ = agent.ours(f"ibccconfig -d -e -v -c {KEY} {arguments}")
    said = run.out + run.err
    assert said and not [form for key in (KEY, NEW_KEY) for form in (key[2:], str(int(key, 16))) if form in said]


@pytest.mark.parametrize(
    "command, words, status",
    [
        ("ibccquery CI", "destination is missing", 2),
        ("ibccquery XX --node leaf", "is no operation", 255),
        ("ibccquery SP 2 255", "the port must be", 255),
        ("ibccquery SP 2 --ports-per-block 40", "32 or 48", 255),
        (f"ibccquery -c {KEY}9 CI 2", "CC_Key must be a number of at most 64 bits", 255),
        ("ibccconfig SS", "destination is missing", 2),
        ("ibccconfig CI 2", "is no operation", 255),
        ("ibccconfig CK 2 1 2 3 4", "PROTECT_BIT must be a number from 0 to 1", 255),
        ("ibccconfig SS 2 1 0 0 1", "takes 8 values", 255),
        ("ibccconfig SS --node leaf 1 0 0 16 1 1 0:0 1", "THRESHOLD must be a number from 0 to 15", 255),
        (f"ibccconfig SS 2 1 {'f' * 65} 0 1 1 1 0:0 1", "VICTIM_MASK must be 1 to 64 hex digits", 255),
        ("ibccconfig SS 2 1 0 0x 1 1 1 0:0 1", "CREDIT_MASK", 255),
        ("ibccconfig SS 2 1 0 0 1 1 1 5 1", "CS_RETURN_DELAY must be SHIFT:MULTIPLIER", 255),
        ("ibccconfig SP 2 32 1 1 1 1 1", "--ports-per-block", 255),
        ("ibccconfig CS 1 0 0 1 256 1 1", "CCTI_INCREASE", 255),
        ("ibccconfig CT 1 65 1 0:1 0:16384", "the multiplier of entry 65", 255),
        ("ibccconfig CT 1 63 0 0:1", "makes a table of 1", 255),
        (f"ibccconfig CT 1 64 0 {FULL_BLOCK} 0:1", "2 to 66 values", 255),
    ],
    ids=lambda value: str(value)[:32],
)
def test_bad_arguments_send_nothing(agent, command, words, status):
    agent.refuses(command, words, status)


@pytest.mark.parametrize(
    "command, words",
    [
        ("ibccquery SP 1", "not a switch"),
        ("ibccquery SP 2 65", "no port 65"),
        ("ibccquery CL 2", "has type 7"),
        ("ibccquery TI 2", "does not support this attribute"),
        ("ibccquery -t 100 CT 2", "no answer"),
        ("ibccconfig SP 1 1 1 1 1 1 1", "not a switch"),
    ],
)
def test_failures_have_stocks_status(agent, command, words):
    agent.answers.update({(LOG, 0): b"\x07", (TABLE, 1): None})
    del agent.answers[0x18, 0]
    run, _ = agent.ours(command)
    assert run.status == agent.stock(command)[0].status == 255 and words in run.err and run.wire["sets"] == 0
