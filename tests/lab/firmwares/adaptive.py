"""Switches that can route adaptively."""
from firmware import SMP_CLASSES, Request

GENERAL_INFO, AR_INFO = 0xFF17, 0xFF20


def amend(request: Request, answer: bytearray, enabled: bool) -> bytearray:
    if request.mad_class in SMP_CLASSES and request.attribute == GENERAL_INFO and request.modifier == 4:
        return request.answer(data=bytes([0, 0, 0, 0b110]))
    if request.mad_class in SMP_CLASSES and request.attribute == AR_INFO:
        return request.answer(data=bytes([0, 0, 0, enabled]))
    return answer
