"""Switch ports that can be disabled and enabled. ibsim alone leaves such a link up, and never trains it again.

The folder `state` has a file for each disabled port, which every tool sees, and a log of all changes.
"""
import os
from pathlib import Path
from typing import Optional

from firmware import SMP_CLASSES, Request, cabling, node_at

SA, PORT_INFO, PORT_INFO_RECORD, SET = 0x03, 0x15, 0x12, 2
DOWN, POLLING, DISABLED = 1, 2, 3


def change(state: str, verb: str, node: str, port: int, *commands: str) -> None:
    with open(Path(state, "log"), "a") as log:
        log.write(f"{verb} {node} {port}\n")
    with open(os.environ["FABRIC_CONSOLE"], "w") as console:
        console.write("".join(f'{command} "{node}"[{port}]\n' for command in commands))


def show_as_disabled(answer: bytearray, start: int) -> None:
    answer[start + 32] = answer[start + 32] & 0xF0 | DOWN
    answer[start + 33] = DISABLED << 4 | answer[start + 33] & 0x0F


def amend_records(answer: bytearray, state: str, lids: dict[int, str]) -> None:
    for start in range(56, len(answer) - 67, 8 * int.from_bytes(answer[44:46], "big") or len(answer)):
        node = lids.get(int.from_bytes(answer[start : start + 2], "big"))
        if Path(state, f"{node} {answer[start + 2]}").exists():
            show_as_disabled(answer, start + 4)


def amend(
    request: Request,
    answer: bytearray,
    state: str,
    lids: Optional[dict[int, str]] = None,
    trains: bool = True,
    silent_sets: bool = False,
) -> bytearray:
    """`lids` names the switches, for requests by LID and for the subnet administrator's records."""
    if request.mad_class == SA and request.attribute == PORT_INFO_RECORD:
        amend_records(answer, state, lids or {})
    if request.mad_class not in SMP_CLASSES or request.attribute != PORT_INFO or not answer:
        return answer

    node = (lids or {}).get(request.lid, "") if request.route is None else node_at(request.route)
    port = request.modifier & 0xFF
    mark = Path(state, f"{node} {port}")
    if (node, port) in cabling() and not mark.exists() and answer[64 + 33] >> 4 == DISABLED:
        mark.touch()
        change(state, "disable", node, port, "Unlink")
    elif request.method == SET and request.mad[64 + 33] >> 4 == POLLING and mark.exists():
        mark.unlink()
        change(state, "enable", node, port, *(["ReLink"] if trains else []))

    if mark.exists():
        show_as_disabled(answer, 64)
    return bytearray() if silent_sets and request.method == SET else answer
