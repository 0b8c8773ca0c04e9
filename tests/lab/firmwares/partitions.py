"""P_Key tables that differ from what the subnet manager has set."""
import struct

from firmware import Request, node_at

PORT_INFO, PKEY_TABLE = 0x15, 0x16


def amend(
    request: Request, answer: bytearray, usual: list[int], keys: dict[tuple[str, int], list[int]], enforces: bool = True
) -> bytearray:
    """`keys` is by ibsim's name for a node, and its port. Other ports have the `usual` ones."""
    if request.route is None or not answer:
        return answer

    node = node_at(request.route)
    if request.attribute == PORT_INFO and node.startswith("S") and enforces:
        answer[64 + 43] |= 0x0C
    if request.attribute == PKEY_TABLE:
        table = keys.get((node, request.modifier >> 16 or 1), usual)[32 * (request.modifier & 0xFFFF) :][:32]
        answer[64:128] = struct.pack(f">{len(table)}H", *table).ljust(64, b"\0")
    return answer
