"""Ports that have the second set of extended speeds, which holds XDR."""
from firmware import SMP_CLASSES, Request

PORT_INFO = 0x15


def amend(request: Request, answer: bytearray, active: int = 1, supported: int = 1, enabled: int = 1) -> bytearray:
    if request.mad_class not in SMP_CLASSES or request.attribute != PORT_INFO or not answer:
        return answer
    if any(answer[64 + 20 : 64 + 24]):  # a switch has capabilities only on port 0
        answer[64 + 22] |= 0xC0  # IsCapabilityMask2Supported, IsExtendedSpeedsSupported
        answer[64 + 60] |= 0x18  # IsXDRSupported, IsExtendedSpeeds2Supported
    answer[64 + 56] = active << 5 | supported << 3 | enabled
    return answer
