"""Notices a child that goes round in circles: the same few tool calls, with the same results, again and again."""

from collections.abc import Sequence
from typing import Literal

from ..log.fold import Round

LONGEST_CYCLE = 4
WARNED_AT = 8
STOPPED_AT = 16
"""Times that a cycle has run in a row."""
REMEMBERED = LONGEST_CYCLE * STOPPED_AT


def repeats(rounds: Sequence[Round]) -> tuple[int, Sequence[Round]]:
    """How many times in a row the latest cycle of rounds has run, and that cycle."""

    def run_of(length: int) -> int:
        pairs = zip(reversed(rounds), reversed(rounds[:-length]), strict=False)
        same = next((count for count, (one, earlier) in enumerate(pairs) if one != earlier), len(rounds) - length)
        return 1 + max(same, 0) // length

    length = max(range(1, LONGEST_CYCLE + 1), key=run_of)
    return run_of(length), rounds[-length:]


def judge(rounds: Sequence[Round], *, warned: bool, has_work_to_wait_for: bool) -> Literal["warn", "stop"] | None:
    """Asking after a job or a subagent that still works is waiting, however often the answer is the same."""
    count, cycle = repeats(rounds)
    if count < WARNED_AT or (has_work_to_wait_for and any(one.waits for one in cycle)):
        return None
    if not warned:
        return "warn"
    return "stop" if count >= STOPPED_AT else None
