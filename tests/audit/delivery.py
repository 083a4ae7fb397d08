"""What was sent between a child and its parent, against what the other's log holds."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from tests.audit.tree import SPEAKING, STOPPING
from tests.audit.turns import GO_ON, REPAIR, told, turns_of
from tests.stage import text_of

RESTART = "<stopped by a restart>"
BUDGET = "<stopped by its budget>"
NOTICED_WITHIN_MS = 3000
"""The plugin reads a reopened child's log, and lists its changes, before it records that a restart cut its turn."""
_NEXT_IN_A_WAIT = re.compile(r'\n\n(?=subagent "|Still working|Their results|Idle, |Ended|Stopped, )')
_TRIED_BEFORE, _LATER_MESSAGE = "\n\n---\nThis task was tried before.", "\n\nA later message about this task:\n"


@dataclass(frozen=True)
class Sent:
    text: str
    owed: bool


@dataclass(frozen=True)
class Heard:
    text: str
    whole: str = ""
    foreground: bool = False

    def is_about(self, turn):
        """A result has all the answers of its turn, and a failure may have only the last."""
        return bool(turn.answers) and self.text in (" ".join(turn.answers), turn.answers[-1])


def check(found, child, *, budgeted, rejected, escalates):
    """Of a child's last attempt, and those before it. `rejected` has the answers that must not count as done."""
    parent = child.parent
    down = [
        Sent(call.arguments.get("prompt") or call.arguments["message"], call.sure) for call in child.called(*SPEAKING)
    ]
    up, got = [], list(heard_up(child))
    for attempt in child.attempts:
        ends_early = _is_cut_off(child) or attempt is not child
        _compare(found, f"to {child.name}", down, list(_prompts(attempt)), may_end_early=ends_early)
        up += _Attempt(found, attempt, got, rejected, escalates and not attempt.earlier).sent_up()
    if budgeted:  # a kill can come between the stop and the end of its turn
        up, got = ([replace(it, text=BUDGET) if it.text == RESTART else it for it in side] for side in (up, got))
    _compare(found, f"from {child.name}", up, got, may_end_early=parent.deleted_at < math.inf)
    found.messages += len(down) + len(up)
    if _is_in_a_turn(child) and child.deleted_at == math.inf:
        found.add("left_working", child.name)


def _is_cut_off(child):
    """A deleted child reads no more, and nobody continues the child of a deleted parent."""
    return min(child.deleted_at, child.parent.deleted_at) < math.inf


def _prompts(attempt):
    """Its parent's. The first prompt of a later attempt holds all that the parent has said so far."""
    for text in (text_of(message) for message in attempt.heard() if "recipientName" in message["source"]):
        if not text.startswith((GO_ON, REPAIR)):
            yield from map(Heard, text.partition(_TRIED_BEFORE)[0].split(_LATER_MESSAGE))


def _is_in_a_turn(child):
    """One that a kill cut before it read anything owes nothing. A prompt that it should have read counts as lost."""
    edges = [event["type"] for event in child.events if event["type"] in ("turn/end", "user/message")]
    return edges[-1:] == ["user/message"]


def _compare(found, channel, sent, heard, *, may_end_early):
    got = [one.text for one in heard]
    surplus = Counter(got) - Counter(one.text for one in sent)
    found.add("repeated", *((channel, text) for text in surplus.elements()))
    # A foreground result is the call's own answer, so the log has it before questions asked during the call.
    remaining, reached = iter(enumerate(sent, 1)), 0
    for text in (one.text for one in heard if not one.foreground):
        reached = next((place for place, one in remaining if one.text == text), None)
        if reached is None:
            found.add("out_of_order", *([] if surplus else [(channel, got)]))
            break
    owed = Counter(one.text for one in (sent[:reached] if may_end_early else sent) if one.owed)
    found.add("lost", *((channel, text) for text in (owed - Counter(got)).elements()))


class _Attempt:
    """Gives each ended turn of one session its meaning."""

    def __init__(self, found, child, got, rejected, escalates):
        self.found, self.child, self.got, self.rejected, self.escalates = found, child, got, rejected, escalates
        self.turns, self.repairs = {turn.place: turn for turn in turns_of(child)}, told(child, REPAIR)
        self.went_on, self.is_replaced = self._went_on(), False

    def sent_up(self):
        child, found = self.child, self.found
        asked = {call.id: call for call in child.calls if call.tool == "ask_parent"}
        for place, event in enumerate(child.events):
            if event["type"] == "tool/call" and (call := asked.get(event["data"]["callId"])):
                yield Sent(call.arguments["question"], call.sure)
            elif turn := self.turns.get(place):
                was_replaced, (meaning, sent) = self.is_replaced, self._meaning(turn)
                if was_replaced:  # a message that waited has begun another turn
                    meaning, sent = "ended during its handover", sent and replace(sent, owed=False)
                found.turns[meaning] += 1
                if meaning == "unexplained":
                    found.add("unexplained", (child.name, turn.reason))
                if meaning == "result" and child.successor:
                    found.add("wrong_handover", (child.name, "was replaced after its work was accepted"))
                yield from filter(None, [sent])
        found.add("repeated", *((f"to {child.name}", REPAIR) for _ in self.repairs))
        if child.successor and not self.is_replaced:
            found.add("wrong_handover", (child.name, "was replaced without a failure that it may hand over"))

    def _went_on(self):
        """The cut turns after which it was told to go on, since they only waited for their provider."""
        turns = []
        for place in told(self.child, GO_ON):
            cut = [it for it in self.turns.values() if it.was_cut and it.place < place and it not in turns]
            if waited := sorted((it for it in cut if not it.asking), key=lambda it: (it.read, it.place)):
                turns.append(waited[-1])
            else:
                self.found.add("repeated", (f"to {self.child.name}", GO_ON))
        return turns

    def _meaning(self, turn):
        """What an ended turn is, and what its parent must or may hear of it."""
        child, reason, stopped = self.child, turn.reason, _was_stopped(self.child, turn)
        why = str(reason.get("reason", {}).get("reason"))
        if reason["kind"] == "completed" and not turn.read:
            return "empty", None
        if reason["kind"] == "completed" and self.rejected.intersection(turn.answers[-1:]):
            return self._of_rejected(turn)
        if reason["kind"] == "completed":
            owed = turn.ended < child.deleted_at
            return "result" if owed else "ended during its delete", Sent(" ".join(turn.answers), owed)
        if turn.was_cut:
            return self._of_cut(turn, stopped)
        if reason["kind"] == "aborted" and "budget" in why:
            return "stopped" if stopped else "budget notice", Sent(BUDGET, not stopped)
        if reason["kind"] == "aborted" and (stopped or "it is stopped until" in why):
            return "stopped", None
        if turn.began > child.deleted_at and not turn.read:  # a person typed in it
            return "refused after its delete", None
        return "unexplained", None

    def _of_cut(self, turn, stopped):
        if not turn.read:  # it is simply run again
            return "cut before it read anything", Sent(RESTART, False)
        if turn in self.went_on:
            return "cut during a wait, and went on", None
        if stopped:
            return "cut during a stop", Sent(RESTART, False)
        # A child that may have waited, and read nothing more, may have had the word to go on in its inbox.
        read_on = any(place > turn.place for place in told(self.child, ""))
        if not (turn.asking or turn.answered or read_on) and _is_cut_off(self.child):
            return "cut before its delete", Sent(RESTART, False)
        return "restart notice", Sent(RESTART, True)

    def _of_rejected(self, turn):
        """The parent hears of it, or it goes back to the child, or the next attempt takes the task."""
        child = self.child
        if heard := next((one for one in self.got if one.is_about(turn)), None):
            # A stop, a person's words or other work of the child's can each rule a handover out.
            if self.escalates and len(child.spoken_to()) == len(child.called(*SPEAKING, *STOPPING)) == 1:
                self.found.add("wrong_handover", (child.name, "failed, and was not replaced"))
            return "failure notice", Sent(heard.text, True)
        if repair := next((place for place in self.repairs if place > turn.place), None):
            self.repairs.remove(repair)
            return "sent back", None
        self.is_replaced = self.escalates and bool(child.successor or _is_cut_off(child))
        if child.successor:
            return "handed over", None
        if _is_cut_off(child):
            return "failed before its delete", None
        return "failure notice", Sent(turn.answers[-1], True)


def _was_stopped(child, turn):
    """Whether a call that stops it, or one above it, overlaps the turn or comes before its cut is noticed."""
    calls, until = (call for above in child.line() for call in above.called(*STOPPING)), turn.ended
    if turn.was_cut:
        next_turns = (event["time"] for event in child.events[turn.place :] if event["type"] == "turn/start")
        until = min(until + NOTICED_WITHIN_MS, next(next_turns, math.inf))
    return any(call.began <= until and turn.began <= call.ended for call in calls)


def heard_up(child):
    calls = {call.id: call for call in child.parent.calls}
    for event in child.parent.events:
        data = event["data"]
        if event["type"] == "user/message" and data["source"].get("senderName") == child.name:
            yield _gist(text_of(data))
        elif event["type"] == "tool/result" and (call := calls.get(data["message"]["toolCallId"])):
            if call.tool == "subagent" and call.meta.get("name") == child.name and call.text.startswith("subagent "):
                yield replace(_gist(call.text), foreground=True)
            elif call.tool == "wait_subagents":
                parts = _NEXT_IN_A_WAIT.split(call.text)
                yield from (_gist(part) for part in parts if part.startswith(f'subagent "{child.name}" '))


def _gist(text):
    opening, _, rest = text.partition("\n")
    lines = rest.split("What it last said:\n")[-1].splitlines()
    body = [line for line in lines if line and not line.startswith(("[", "- ", "Your other subagents"))]
    return Heard(next((cut for cut in (RESTART, BUDGET) if cut[1:-1] in opening), " ".join(body)), text)
