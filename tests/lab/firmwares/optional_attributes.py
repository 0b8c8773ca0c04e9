"""PortInfoExtended and the groups of counters that ibsim lacks, with bytes that differ from each other and by port."""
from firmware import SMP_CLASSES, Request

PORT_INFO, PORT_INFO_EXTENDED = 0x15, 0x33
PERFORMANCE, CLASS_PORT_INFO = 0x04, 0x01
MISSING_GROUPS = {0x10, 0x1F, *range(0x30, 0x38)}


def pattern(request: Request, port: int, length: int) -> bytearray:
    return bytearray((request.attribute + 3 * port + 7 * at) % 251 for at in range(length))


def amend(request: Request, answer: bytearray, reed_solomon: bool = False) -> bytearray:
    """With `reed_solomon`, links use that error correction, which has counters of its own."""
    if request.mad_class in SMP_CLASSES:
        if request.attribute == PORT_INFO and answer:
            answer[64 + 22] |= 0x80  # IsCapabilityMask2Supported
            answer[64 + 61] |= 0x02  # IsPortInfoExtendedSupported
        if request.attribute == PORT_INFO_EXTENDED:
            data = pattern(request, request.modifier, 64)
            data[3] |= 0x01  # IsFECModeSupported
            data[4:6] = (0, 2 if reed_solomon else 1)  # FECModeActive
            return request.answer(64, bytes(data))
    if request.mad_class == PERFORMANCE:
        if request.attribute == CLASS_PORT_INFO and answer and reed_solomon:
            answer[64 + 2] |= 0x40  # IsRSFECCountersSupported
        if request.attribute in MISSING_GROUPS:
            return request.answer(66, bytes(pattern(request, request.mad[65], 158)))
    return answer
