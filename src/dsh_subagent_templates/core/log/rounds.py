"""Keeps a digest of each step's tool calls and their results, by which a loop shows."""

import contextlib
import hashlib
import json
from typing import Any

from .. import tool_names
from ..life import loops
from .fold import Round, Turn

_WAITING = frozenset({"job_output", "job_list", tool_names.WAIT, tool_names.LIST, tool_names.READ})


def note(turn: Turn, kind: str, data: dict[str, Any]) -> None:
    if kind == "assistant/message":
        calls = [block for block in data["message"]["content"] if block["type"] == "tool-call"]
        # We never see the results of an outside agent's calls, so its polling could not be told from a loop.
        known = [(it["name"], _arguments(it)) for it in calls if it["name"] != tool_names.OUTSIDE_ACTIVITY]
        waits = any(name in _WAITING or "sleep" in arguments for name, arguments in known)
        turn.round = Round(_digest(known), waits) if known else None
    elif kind == "tool/result" and turn.round:
        turn.round = turn.round._replace(digest=_digest([turn.round.digest, data["message"].get("content")]))
    elif kind == "step/end" and turn.round:
        turn.rounds, turn.round = [*turn.rounds, turn.round][-loops.REMEMBERED :], None
        turn.warned = turn.warned and loops.repeats(turn.rounds)[0] >= loops.WARNED_AT
    elif kind == "job/settled" and any(one.waits for one in turn.rounds[-loops.LONGEST_CYCLE :]):
        turn.rounds, turn.warned = [], False  # what it waited for has come


def note_warning(turn: Turn) -> None:
    """Rounds in which it waited for work that has now ended do not shorten its time to heed the warning."""
    turn.rounds, turn.warned = turn.rounds[-loops.WARNED_AT * len(loops.repeats(turn.rounds)[1]) :], True


def _arguments(call: dict[str, Any]) -> str:
    """Without the `description`, which a model words anew for the same command."""
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        arguments = json.loads(call.get("arguments", "")).items()
        return json.dumps({key: value for key, value in arguments if key != "description"}, sort_keys=True)
    return str(call.get("arguments"))


def _digest(value: object) -> str:
    return hashlib.blake2s(json.dumps(value).encode(), digest_size=5).hexdigest()
