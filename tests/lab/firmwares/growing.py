"""Fields of PortCounters that grow by a step with each read, from the simulator's value up to their top."""
from collections import Counter

from firmware import Request

PERFORMANCE, GET, PORT_COUNTERS = 0x04, 0x01, 0x12
FIELDS = {  # where each lies in the MAD
    "SymbolErrorCounter": slice(68, 70),
    "LinkErrorRecoveryCounter": slice(70, 71),
    "LinkDownedCounter": slice(71, 72),
    "PortRcvErrors": slice(72, 74),
    "PortXmitDiscards": slice(78, 80),
    "PortXmitWait": slice(104, 108),
}
reads: Counter[tuple[int, int]] = Counter()


def amend(request: Request, answer: bytearray, counters: list[tuple[int, int, str, int]]) -> bytearray:
    """Each of `counters` is a LID, a port, a field's name and its step."""
    if not answer or (request.mad_class, request.method, request.attribute) != (PERFORMANCE, GET, PORT_COUNTERS):
        return answer
    place = (request.lid, request.mad[65])
    reads[place] += 1
    for lid, port, name, step in counters:
        if (lid, port) == place:
            field = answer[FIELDS[name]]
            value = min(int.from_bytes(field, "big") + reads[place] * step, 256 ** len(field) - 1)
            answer[FIELDS[name]] = value.to_bytes(len(field), "big")
    return answer
