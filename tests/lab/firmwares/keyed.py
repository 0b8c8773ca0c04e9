"""Nodes that ignore an SMP without their M_Key."""
from typing import Optional

from firmware import SMP_CLASSES, Request

NODE_INFO = 0x11
keys: dict[object, Optional[int]] = {}  # by address, as learned from NodeInfo


def amend(request: Request, answer: bytearray, by_guid: dict[int, int]) -> bytearray:
    """`by_guid` has the keys of the protected ports."""
    if not answer or request.mad_class not in SMP_CLASSES:
        return answer
    address = request.lid if request.route is None else request.route
    if request.attribute == NODE_INFO:
        keys[address] = by_guid.get(int.from_bytes(answer[84:92], "big"))
    wanted = keys.get(address)
    return answer if wanted in (None, int.from_bytes(request.mad[24:32], "big")) else bytearray()
