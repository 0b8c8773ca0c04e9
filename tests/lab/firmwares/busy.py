"""Every port sends at a rate of its own, and some wait. While the file `unreadable` exists, no counter is answered."""
import os
import time

from firmware import Request

PERFORMANCE, PORT_COUNTERS, EXTENDED = 0x04, 0x12, 0x1D
SENT, RECEIVED, WAIT = slice(72, 80), slice(80, 88), slice(104, 108)


def amend(request: Request, answer: bytearray, start: float) -> bytearray:
    """The counters were 0 at the time `start`."""
    if request.mad_class != PERFORMANCE or not answer:
        return answer
    if os.path.exists("unreadable"):
        return bytearray()

    seconds, number = time.time() - start, 7 * request.lid + 13 * request.mad[65]
    if request.attribute == EXTENDED:
        words = int(seconds * (number % 190 + 1) * 1e9 / 32)
        answer[SENT] = answer[RECEIVED] = words.to_bytes(8, "big")
    if request.attribute == PORT_COUNTERS:
        answer[WAIT] = int(seconds * (number % 50) * 1000).to_bytes(4, "big")
    return answer
