"""NVIDIA's access registers. Every port has a sound optical module, whose serial number names its LID and port."""
import math
import struct
from collections import Counter
from typing import Any, Optional

from firmware import Request

NVIDIA, GENERAL_INFO = 0x0A, 0x17
PMLP, PPCNT, PLIB, MTMP, MGIR = 0x5002, 0x5008, 0x500A, 0x900A, 0x9020
MFCR, MFSM, MFSL, MSPS, MSGI = 0x9001, 0x9003, 0x9004, 0x900D, 0x9021
BUSY, NO_CLASS, BAD_PARAMETER = 0x01, 0x04, 0x1C
SOUND: dict[str, Any] = {
    "rx": [900] * 4,
    "tx": [1200] * 4,
    "celsius": 45,
    "raw": (3, 9),
    "copper": False,
    "reason": b"",
    "last_down": 0,
}
asked: Counter[int] = Counter()


def module_page(serial: str, port: dict[str, Any], in_microwatts: bool) -> bytearray:
    def powers(values: list[int]) -> bytes:
        in_dbm = [round(10 * math.log10(max(value, 0.1) / 1000)) for value in values]
        return struct.pack(f">{len(values)}h", *(values if in_microwatts else in_dbm))

    page = bytearray(212)
    page[4:7] = bytes([0x30 if port["copper"] else 0x20, 3, 0])
    page[0x14:0x34] = b"Maker".ljust(16) + b"PART-1".ljust(16)
    page[0x3C:0x4C] = serial.encode().ljust(16)
    if not port["copper"]:
        dark = [0] * (8 - len(port["tx"]))
        page[0x4C:0x70] = struct.pack(">hH", 256 * port["celsius"], 33000) + powers(
            port["rx"] + dark + port["tx"] + dark
        )
        page[0x70:0x80] = struct.pack(">8H", *[3500] * len(port["tx"]), *dark)
        page[0x80:0x90] = struct.pack(">hhHH", 80 * 256, -10 * 256, 35000, 31000) + powers([3400, 100, 3400, 160])
        page[0x9E] = 0x1F
    return page


def port_register(request: Request, number: int, options: dict[str, Any]) -> Optional[bytes]:
    index, page = request.mad[36:44], bytearray(212)
    port = {**SOUND, **options.get("ports", {}).get((request.lid, number), {})}
    if request.modifier == PMLP:
        first = 4 * (len(port["tx"]) == 8 and number % 2 == 0)
        lanes = port.get("lanes", range(first, first + 4))
        return bytes([0, index[1], 0, len(lanes)]) + b"".join(bytes([0, lane, 0, 0]) for lane in lanes)
    if request.modifier == PPCNT:
        assert index[3] == 0x16 and index[4] < 0x80, "that would clear the counters"
        page[0x62:0x64], page[0x66:0x68], page[0x6A:0x6C] = bytes(port["raw"][::-1]), b"\xff\x0f", b"\xff\x0f"
    elif index[7] == 0:
        page[0x1D] = 7
    elif index[7] == 1:
        page[0x0C : 0x0C + len(port["reason"])] = port["reason"]
    elif index[7] == 6:
        page[0x07] = port["last_down"]
    elif index[4] & 0x20 and options.get("microwatts") == "refused":
        return None
    else:
        in_microwatts = bool(index[4] & 0x20) and options.get("microwatts") != "ignored"
        serial = port.get("serial", options.get("serial", f"SN{request.lid}-{number}"))
        page = module_page(serial, port, in_microwatts)
    return index + page


def chassis_register(request: Request, node: dict[str, Any]) -> bytes:
    """`supplies` has the first two words of each, and `fans` the speeds from tachometer 1 on."""
    fans = node.get("fans", [7000] * 12)
    if request.modifier == MFCR:
        return struct.pack(">4xH2x", (2 << len(fans)) - 2)
    if request.modifier == MSPS:
        return b"".join(struct.pack(">II72x", *words) for words in node.get("supplies", [(0x50000010, 2)] * 2))
    if request.modifier == MSGI:
        return f"MT{request.lid:04}X".encode().ljust(0x20, b"\0") + b"MQM-PART".ljust(0x20, b"\0") + b"A product\0"
    return request.mad[36:40] + struct.pack(">I", fans[request.mad[36] - 1] if request.modifier == MFSM else 4000)


def register(request: Request, options: dict[str, Any]) -> Optional[bytes]:
    node = options.get("nodes", {}).get(request.lid, {})
    if request.modifier in options.get("lacking", []):
        return None
    if request.modifier == MGIR:
        version = struct.pack(">III", 27, 2012, node.get("release", 1010))
        return (bytes(6) + b"\x18").ljust(0x30, b"\0") + b"MT_0000000063".ljust(0x14, b"\0") + version
    if request.modifier in (MFCR, MFSM, MFSL, MSPS, MSGI):
        return chassis_register(request, node)
    if request.modifier == MTMP:
        return struct.pack(">6xh6xh", 8 * node.get("celsius", 55), 8 * 105)
    number, is_ib_number = request.mad[37], request.mad[38] >> 6 == 1
    if request.lid in options.get("with_planes", []):
        plane = request.mad[42 if request.modifier == PPCNT else 38] & 0x0F
        return port_register(request, plane, options) if number == 1 and 1 <= plane <= 4 else None
    # A switch's own numbers run backward, in steps of two.
    if request.lid in options.get("by_local_port", []):
        if is_ib_number or number % 2 == 0 or number > 127:
            return None
        number = 64 - number // 2
    return struct.pack(">I", number) if request.modifier == PLIB else port_register(request, number, options)


def amend(request: Request, answer: bytearray, **options: Any) -> bytearray:
    """`ports` and `nodes` change what SOUND has, by LID and port or by LID."""
    if request.mad_class != NVIDIA:
        return answer
    assert request.method == 1, "a read must be a Get"
    asked[request.lid] += 1
    if int.from_bytes(request.mad[24:32], "big") != options.get("key", 0):
        return bytearray()
    if request.lid in options.get("refusing", []):
        return request.answer(status=NO_CLASS)
    if request.attribute == GENERAL_INFO:
        version = struct.pack(">III", 31, 2014, 2084) if options.get("lacking") else b""
        return request.answer(100, version.ljust(60, b"\0") + struct.pack(">I", 1 << 20))
    if request.lid in options.get("stuck", []) or options.get("busy") and asked[request.lid] % 3 == 0:
        return request.answer(status=BUSY)
    content = register(request, options)
    return request.answer(status=BAD_PARAMETER) if content is None else request.answer(36, content)
