"""A node that says who it is, but never answers an SMP for one other attribute."""
from firmware import SMP_CLASSES, Request

NODE_INFO = 0x11
guids: dict[object, int] = {}  # by address, as learned from NodeInfo


def amend(request: Request, answer: bytearray, guid: int, attribute: int) -> bytearray:
    if not answer or request.mad_class not in SMP_CLASSES:
        return answer

    address = request.lid if request.route is None else request.route
    if request.attribute == NODE_INFO:
        guids[address] = int.from_bytes(answer[76:84], "big")
    return bytearray() if (guids.get(address), request.attribute) == (guid, attribute) else answer
