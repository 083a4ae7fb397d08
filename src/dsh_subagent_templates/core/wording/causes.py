"""Puts the codes of causes and reasons into English."""

import json
import re
from collections import defaultdict
from datetime import datetime

from ..life.causes import Cause, CauseCode
from ..life.waiting import Wait, WaitReason
from ..messages.message import Reason, ReasonCode

_UNESCAPED = re.compile("[\x7f-\x9f\u2028\u2029]")
_NO_PRICE = "the price of {route} is not known: add `{route}: {{input: ..., output: ...}}` under `prices`"
_CAUSES: dict[CauseCode, str] = {
    **dict.fromkeys(("budget.step", "budget.time", "budget.token", "budget.cost"), "{unit} budget of {limit}"),
    "budget.tree": "the {unit} budget of {limit} of the whole tree (`treeBudget`)",
    "budget.shared": "the {unit} budget of {limit} of {name}",
    "no-price": f"it is under a cost budget, but {_NO_PRICE}",
    "check": "the check `{command}` {ending}.{output}",
    "gave-up": "it gave up, for the reason in its answer",
    "check-put-off": "its check has not run, as its own subagents still worked",
    "schema": "its answer does not match the output schema after {repairs} repairs: {mistake}",
    "text-call": (
        "the model wrote a tool call as text, so nothing ran. Its server does not parse this model's tool calls. "
        "llama.cpp needs `--jinja` and a chat template with tool support (`--chat-template-file`), vLLM needs "
        "`--enable-auto-tool-choice` and `--tool-call-parser`, and Ollama and LM Studio a model that supports tools"
    ),
    "loop": (
        "it went round in circles: the same tool calls gave the same results {count} times in a row, though it was "
        "warned. Its last call: {call}. A message continues it, so tell it what to do differently"
    ),
    "stalled": "it showed no progress for {seconds} s, twice `stallSeconds`. Raise that if its work is this slow",
    "start": "it could not be started. {error}",
    "gone": "its session is gone",
    "blocked": "DSH kept blocking its prompt. {why}",
    "unfollowed": "the plugin could not follow its work ({error})",
    "restarts": "It had gone on by itself {count} times.",
    "lost-jobs": "The background jobs that it waited for are gone: {jobs}.",
    "stop-all": "A person stopped the work of all your subagents. Start no more until they ask for it.",
}
_WAITS: dict[WaitReason, str] = {"rate-limit": "rate limit", "outage": "outage", "quota": "quota spent"}
_REASONS: dict[ReasonCode, str] = {
    "held": "it is kept for the call that waits for it",
    "step": "it is in the recipient's inbox, for its next step",
    "reading": "the recipient is reading it",
    "canceled": "it was taken out of the inbox; if a shutdown did that, it is sent again",
    "slot": "its recipient waits for a free slot",
    "stopped": "its recipient was stopped; it is read with the next message",
    "batch": "it waits briefly for results of other children",
    "closed": "its recipient is not open in any DSH process",
    "unasked": "the program that started the child has not asked for it",
    "archived": "its recipient is archived",
    "ended": "the child was archived, or its session is gone",
    "deleted": "its recipient was deleted",
    "discarded": "a stop discarded it",
    "removed": "it was removed from the inbox",
    "unread": "the recipient's turn ended before reading it ({cause})",
    "given-up": "sent {sends} times, and each time the recipient's turn ended before reading it ({cause})",
    "failed": "{cause}",
    "unreadable": "its recipient's log could not be read, so it may or may not have arrived",
}


def quote(name: str) -> str:
    """A name as a JSON string: on one line, and unable to close its own quotes."""
    return _UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(name, ensure_ascii=False))


def no_price(route: str) -> str:
    return _NO_PRICE.format(route=route)


def cause_text(cause: Cause | None) -> str:
    """Empty for no cause."""
    if cause is None or "said" in cause.values:
        return cause.values["said"] if cause else ""
    values = defaultdict(str, cause.values)
    values["name"] = quote(values["name"]) if values["name"] else "the whole run"
    values["call"] = quote(values["call"])
    values["ending"] = values["ending"] or "could not be run"
    values["output"] = values["output"] and f" The end of its output:\n{values['output']}"
    return _CAUSES.get(cause.code, cause.code).format_map(values).strip()


def wait_text(wait: Wait) -> str:
    until = datetime.fromtimestamp(wait.until).astimezone()
    return f"waits for {wait.provider} ({_WAITS[wait.reason]}) until {until:%H:%M:%S}"


def reason_text(reason: Reason, sends: int = 0) -> str:
    return _REASONS[reason.code].format(cause=cause_text(reason.cause), sends=sends)
