"""Q3400 switches, whose ring joins four ASICs, and adapters with a plane on each. ibsim sees four ordinary ports."""
import struct
from collections import Counter
from typing import Any

from firmware import SMP_CLASSES, Request
from firmwares import registers, xdr

NODE_INFO, PORT_INFO = 0x11, 0x15
PERFORMANCE, PORT_COUNTERS, PORT_COUNTERS_EXTENDED = 0x04, 0x12, 0x1D
ADAPTER, RING = 1, (145, 146)
reads: Counter[tuple[int, int]] = Counter()


def as_planes(request: Request, answer: bytearray, first_lids: dict[int, int]) -> bytearray:
    if request.attribute == NODE_INFO and answer[64 + 2] == ADAPTER:
        answer[64 + 20 : 64 + 28] = (int.from_bytes(answer[64 + 12 : 64 + 20], "big") + 1).to_bytes(8, "big")
    if request.attribute != PORT_INFO:
        return answer

    lid = int.from_bytes(answer[64 + 16 : 64 + 18], "big")
    answer[64 + 16 : 64 + 18] = first_lids.get(lid, lid).to_bytes(2, "big")
    answer[64 + 29 : 64 + 32] = b"\x01\x01\x01"  # one lane is enabled, supported and active
    return answer if request.modifier & 0xFF in RING else xdr.amend(request, answer)


def plane_counters(request: Request, options: dict[str, Any]) -> bytearray:
    plane = request.mad[65]
    if plane > 1 and options.get("only_first_plane"):
        return request.answer(status=registers.BAD_PARAMETER)
    if request.attribute == PORT_COUNTERS_EXTENDED:
        return request.answer()

    reads[request.lid, plane] += 1
    errors = options.get("errors", {}).get((request.lid, plane), 0) * reads[request.lid, plane]
    return request.answer(68, struct.pack(">H", errors))


def amend(request: Request, answer: bytearray, first_lids: dict[int, int], **options: Any) -> bytearray:
    """`first_lids` gives each plane's LID in ibsim that of its port. `errors` grow with each read, by LID and plane."""
    adapters = set(first_lids.values())
    if request.mad_class in SMP_CLASSES and answer:
        return as_planes(request, answer, first_lids)
    if request.mad_class == PERFORMANCE and request.lid in adapters:
        is_counters = request.attribute in (PORT_COUNTERS, PORT_COUNTERS_EXTENDED)
        return plane_counters(request, options) if is_counters else answer
    return registers.amend(request, answer, with_planes=adapters, **options)
