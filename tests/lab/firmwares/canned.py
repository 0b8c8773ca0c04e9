"""Agents of classes that ibsim lacks, which give prepared answers and write down each request."""
from typing import Optional

from firmware import Request

SET = 2
UNSUPPORTED_ATTRIBUTE = 0x0C


def amend(
    request: Request,
    answer: bytearray,
    mad_class: int,
    offset: int,
    answers: dict[tuple[int, int], Optional[bytes]],
    log: str,
    silent_sets: bool = False,
    others_as_usual: bool = False,
) -> bytearray:
    """`answers` has, by attribute and modifier, the bytes from `offset` on; None is silence. A Set is echoed."""
    is_prepared = (request.attribute, request.modifier) in answers
    if request.mad_class != mad_class or (others_as_usual and not is_prepared):
        return answer
    with open(log, "a") as file:
        without_transaction = request.mad[:8] + bytes(8) + request.mad[16:]
        print(request.lid, request.sl, without_transaction.hex(), file=file)
    if request.method == SET:
        return bytearray() if silent_sets else request.answer()
    if not is_prepared:
        return request.answer(status=UNSUPPORTED_ATTRIBUTE)
    data = answers[request.attribute, request.modifier]
    return bytearray() if data is None else request.answer(offset, data)
