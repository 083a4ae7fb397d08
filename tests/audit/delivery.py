"""What was sent between a child and its parent, against what the other's log holds."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from tests.audit.tree import SPEAKING
from tests.stage import text_of

RESTART = "<stopped by a restart>"
BUDGET = "<stopped by its budget>"
_NEXT_IN_A_WAIT = re.compile(r'\n\n(?=subagent "|Still working|Their results|Idle, |Ended|Stopped, )')


@dataclass(frozen=True)
class Sent:
    text: str
    owed: bool


@dataclass
class Turn:
    began: int
    ended: int = 0
    reason: dict | None = None
    read: bool = False
    answers: tuple = ()


class Foreground(str):
    pass


def check(found, child, *, budgeted):
    parent = child.parent
    down = [
        Sent(call.arguments.get("prompt") or call.arguments["message"], call.sure) for call in child.called(*SPEAKING)
    ]
    prompts = [text_of(message) for message in child.heard() if "recipientName" in message["source"]]
    # A deleted child reads no more, and nobody continues the child of a deleted parent.
    cut_off = min(child.deleted_at, parent.deleted_at) < math.inf
    _compare(found, f"to {child.name}", down, prompts, may_end_early=cut_off)
    up, got = list(_sent_up(found, child)), list(_heard_up(child))
    if budgeted:  # a kill can come between the stop and the end of its turn
        up = [replace(sent, text=BUDGET) if sent.text == RESTART else sent for sent in up]
        got = [type(text)(BUDGET) if text == RESTART else text for text in got]
    _compare(found, f"from {child.name}", up, got, may_end_early=parent.deleted_at < math.inf)
    if _is_in_a_turn(child) and child.deleted_at == math.inf:
        found.add("left_working", child.name)


def _is_in_a_turn(child):
    """One that a kill cut before it read anything owes nothing. A prompt that it should have read counts as lost."""
    edges = [event["type"] for event in child.events if event["type"] in ("turn/end", "user/message")]
    return edges[-1:] == ["user/message"]


def _compare(found, channel, sent, got, *, may_end_early):
    found.messages += len(sent)
    surplus = Counter(got) - Counter(one.text for one in sent)
    found.add("repeated", *((channel, text) for text in surplus.elements()))
    # A foreground result is the call's own answer, so the log has it before questions asked during the call.
    remaining, reached = iter(enumerate(sent, 1)), 0
    for text in (text for text in got if not isinstance(text, Foreground)):
        reached = next((place for place, one in remaining if one.text == text), None)
        if reached is None:
            found.add("out_of_order", *([] if surplus else [(channel, got)]))
            break
    owed = Counter(one.text for one in (sent[:reached] if may_end_early else sent) if one.owed)
    found.add("lost", *((channel, text) for text in (owed - Counter(got)).elements()))


def _sent_up(found, child):
    asked = {call.id: call for call in child.calls if call.tool == "ask_parent"}
    turn = None
    for event in child.events:
        data = event["data"]
        if event["type"] == "turn/start":
            turn = Turn(event["time"])
        elif event["type"] == "user/message" and turn:
            turn.read = True
        elif event["type"] == "assistant/message":
            if all(block["type"] != "tool-call" for block in data["message"]["content"]):
                turn.answers += (text_of(data["message"]),)
        elif event["type"] == "tool/call" and (call := asked.get(data["callId"])):
            yield Sent(call.arguments["question"], call.sure)
        elif event["type"] == "turn/end":
            later = (other["time"] for other in child.events if other["time"] > event["time"])
            turn.reason = data["reason"]
            # Until its session is next opened, a turn that a restart cut still counts as work, which a stop can end.
            turn.ended = next(later, math.inf) if _was_cut(turn) else event["time"]
            meaning, sent = _meaning(child, turn)
            found.turns[meaning] += 1
            if meaning == "unexplained":
                found.add("unexplained", (child.name, turn.reason))
            yield from filter(None, [sent])


def _meaning(child, turn):
    """What an ended turn is, and what its parent must or may hear of it."""
    reason, stopped = turn.reason, _was_stopped(child, turn)
    why = str(reason.get("reason", {}).get("reason"))
    if reason["kind"] == "completed" and not turn.read:
        return "empty", None
    if reason["kind"] == "completed":
        owed = turn.ended < child.deleted_at
        return "result" if owed else "ended during its delete", Sent(" ".join(turn.answers), owed)
    if _was_cut(turn):
        if not turn.read:  # it is simply run again
            return "cut before it read anything", Sent(RESTART, False)
        return "cut during a stop" if stopped else "restart notice", Sent(RESTART, not stopped)
    if reason["kind"] == "aborted" and "budget" in why:
        return "stopped" if stopped else "budget notice", Sent(BUDGET, not stopped)
    if reason["kind"] == "aborted" and (stopped or "it is stopped until" in why):
        return "stopped", None
    if turn.began > child.deleted_at and not turn.read:  # a person typed in it
        return "refused after its delete", None
    return "unexplained", None


def _was_cut(turn):
    return turn.reason["kind"] == "interrupted" or turn.reason.get("reason") == {"kind": "disposed"}


def _was_stopped(child, turn):
    """Whether a call that stops it, or one above it, overlaps the turn."""
    calls = (call for above in child.line() for call in above.called("interrupt_subagent", "delete_subagent"))
    return any(call.began <= turn.ended and turn.began <= call.ended for call in calls)


def _heard_up(child):
    calls = {call.id: call for call in child.parent.calls}
    for event in child.parent.events:
        data = event["data"]
        if event["type"] == "user/message" and data["source"].get("senderName") == child.name:
            yield _gist(text_of(data))
        elif event["type"] == "tool/result" and (call := calls.get(data["message"]["toolCallId"])):
            if call.tool == "subagent" and call.meta.get("name") == child.name and call.text.startswith("subagent "):
                yield Foreground(_gist(call.text))
            elif call.tool == "wait_subagents":
                parts = _NEXT_IN_A_WAIT.split(call.text)
                yield from (_gist(part) for part in parts if part.startswith(f'subagent "{child.name}" '))


def _gist(text):
    opening, *lines = text.splitlines()
    body = [line for line in lines if line and not line.startswith(("[", "- ", "Your other subagents"))]
    return next((cut for cut in (RESTART, BUDGET) if cut[1:-1] in opening), " ".join(body))
