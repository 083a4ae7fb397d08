"""Applies a session's log to its `Fold`, and tells what each event means."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from .. import tool_names
from ..children.usage import Charge
from ..config.models import Route
from ..config.schemas import looks_like_json
from ..life.causes import Cause, CauseCode, of_request_error
from ..life.reports import DENIED, Outcome
from ..life.timeline import Mark
from ..messages.message import Signal
from ..text import well_formed
from . import rounds
from .charges import charges_of
from .fold import Fold, Turn

Event = dict[str, Any]
"""One of DSH's own, cut down to `FIELDS`."""

FIELDS: dict[str, list[str]] = {
    "turn/start": ["turn"],
    "turn/end": ["reason"],
    "step/start": [],
    "step/end": [],
    "session/end-seed": [],
    "agent/inbox/spliced": ["target", "start", "removedCount", "outcome", "inserted.id", "inserted.source.kind"],
    "user/message": ["id", "source.kind", "source.recipientName"],
    "assistant/message": ["usage", "message.content", "interrupted"],
    "assistant/attempt": ["stream.chunk.usage", "stream.chunk.reason.kind", "stream.texts", "stream.args"],
    "web/deepseek-search-llm-request": ["body.model"],
    "compaction/summary": ["provider", "model", "usage"],
    "request/header": ["header.config"],
    "model/selection": ["provider", "model", "reasoningEffort"],
    "tool/call": ["callId", "name"],
    "tool/result": ["meta.receipt", "meta.receipts", "meta.answer", "message.toolCallId", "message.content"],
    "tool/ptc-dispatch-start": ["subCallId", "name"],
    "tool/ptc-dispatch": ["subCallId", "meta.receipt", "meta.receipts", "meta.answer"],
    "approval/asked": ["id", "callId"],
    "approval/decided": ["id"],
    "job/registered": ["jobId", "label"],
    "job/settled": ["jobId", "cause"],
}
"""The events that we read, and the parts of their data. Nothing else leaves the host.

To a reply with no usage the bridge adds `requestBytes`, the size of the conversation with its tools.
"""

PERSON_SOURCE = "user"
NOTICE_SOURCE = "subagent-settled"
MESSAGE_SOURCE = "agent-message"
NOTE_SOURCE = "subagent-note"
LOOP_NOTE = "note-loop-"
LAST_STEP_NOTE = "note-last-step-"
"""These begin the ids of two of our notes, so the log shows that the session has had them."""
OUR_STOP = "subagent stop: "
"""Begins the reason with which we end a turn, when there is more to say than that the parent wanted it."""
_FORMAT_1_BUDGET_STOP = "subagent budget: "
"""The logs of format 1 name the spent budget in the reason, and nothing else has it."""
_FORMAT_1_BUDGETS: dict[str, CauseCode] = {"step": "budget.step", "time": "budget.time"}
_LABEL_CHARS = 200
_SUBJECTS = ("command", "cmd", "code", "pattern", "query", "url", "file_path", "path", "name")
"""The arguments that say what a call acts on, the most telling first."""
_COMMENTS = frozenset({"description", "justification", "sandbox_permissions"})
"""What the model says about a call, which need not be what the call does."""


@dataclass(frozen=True)
class Receipt:
    """News of one message or, without an id, of all."""

    signal: Signal
    id: str | None = None
    cause: Cause | None = None


@dataclass(frozen=True)
class Ending:
    """`stopped` is a person's Stop, and `halted` is one of ours."""

    turn: Turn
    kind: Literal["completed", "max-tokens", "failed", "budget", "restart", "stopped", "halted", "blocked"]
    cause: Cause | None = None

    @property
    def outcome(self) -> Outcome:
        """For a session that nobody judges as a child."""
        match self.kind:
            case "stopped" | "halted":
                return "interrupted"
            case "blocked":
                return "failed"
            case kind:
                return kind


@dataclass(frozen=True)
class PersonSpoke:
    id: str


@dataclass(frozen=True)
class PersonTyped:
    """The message is in the inbox, and no step has taken it yet."""


@dataclass(frozen=True)
class Step:
    """A model request is made."""


@dataclass(frozen=True)
class JobsLost:
    """Background jobs died with their host, so no end of theirs will wake the session."""

    labels: tuple[str, ...]


Fact = Receipt | Ending | PersonSpoke | PersonTyped | Step | Charge | JobsLost | Mark


def read_event(fold: Fold, event: Event) -> Iterator[Fact]:
    """Apply one event to `fold`, in place."""
    kind, data, time = event["type"], event["data"], event["time"] / 1000
    waited = bool(fold.turn and fold.turn.waits)
    match kind:
        case "agent/inbox/spliced":
            yield from _splice(fold, data)
        case "user/message":
            yield from _heard(fold, data, time)
        case "tool/result" | "tool/ptc-dispatch" if isinstance(meta := data.get("meta"), dict):
            receipts = meta["receipts"] if isinstance(meta.get("receipts"), list) else [meta.get("receipt")]
            yield from (Receipt(Signal.LOGGED, id_) for id_ in receipts if isinstance(id_, str))
            if fold.turn and isinstance(meta.get("answer"), str):
                fold.turn.submitted = meta["answer"]
        case "session/end-seed":
            jobs, fold.jobs, fold.parked = fold.jobs, {}, True
            yield Receipt(Signal.RESTARTED)
            if jobs:
                yield JobsLost(tuple(jobs.values()))
        case "turn/start":
            fold.turn = Turn(number=data["turn"], due_at=time)
            fold.last_turn = data["turn"]
            fold.parked = fold.stopped = False
        case "step/start":
            fold.compacted = False  # this step carries the note
            yield Receipt(Signal.STEPPED)
            yield Step()
        case "turn/end":
            yield from _end(fold, data["reason"])
        case "model/selection":
            fold.route = _route(data)
        case "request/header":
            route = _route(data["header"]["config"])
            # A person's pick is logged first, so a change that is not is a move within the pool.
            if fold.turn and fold.route and str(fold.route) != str(route):
                fold.turn.moved_from.append(fold.ran_on or str(fold.route))
                yield Mark("moved", time, fold.turn.moved_from[-1])
            fold.route, fold.ran_on = route, str(route)
        case "assistant/message" | "assistant/attempt" | "web/deepseek-search-llm-request":
            yield from charges_of(fold, kind, data, time)
        case "compaction/summary":
            fold.compacted = True
            if data.get("model"):
                yield Step()
                yield from charges_of(fold, kind, data, time)
        case "job/registered":
            fold.jobs[data["jobId"]] = _brief(data.get("label") or data["jobId"])
        case "job/settled" if data.get("cause") != "teardown":
            fold.jobs.pop(data["jobId"], None)
    if fold.turn:
        _progress(fold, fold.turn, kind, data, time)
    if bool(fold.turn and fold.turn.waits) != waited:
        yield Mark("resumed", time) if waited else Mark("paused", time, "person")


def closing_texts(fold: Fold, events: Iterable[Event]) -> list[str]:
    """The last words of each turn that these events complete. This changes `fold`, so pass a copy."""
    facts = (fact for event in events for fact in read_event(fold, event))
    return [fact.turn.closing_text for fact in facts if isinstance(fact, Ending) and fact.kind == "completed"]


def describe_call(name: str, arguments: str) -> str:
    """A tool call in one short line: the tool with what it acts on, in whatever order the model wrote the arguments."""
    texts = _texts(arguments)
    if name == tool_names.OUTSIDE_ACTIVITY:  # it stands for an outside agent's call
        name, detail = texts.get("tool", name), texts.get("detail", "")
        texts = _texts(detail) or {"detail": detail}
    others = sorted(texts.keys() - _COMMENTS)
    subject = next((texts[key] for key in (*_SUBJECTS, *others) if texts.get(key)), "")
    return _brief(f"{name} {subject}")


def _texts(arguments: str) -> dict[str, str]:
    try:
        return {key: value for key, value in json.loads(arguments).items() if isinstance(value, str)}
    except (ValueError, AttributeError, RecursionError):
        return {}


def _brief(text: str) -> str:
    return " ".join(well_formed(text[: _LABEL_CHARS * 4]).split())[:_LABEL_CHARS]


def _route(data: Event) -> Route:
    return Route(provider=data["provider"], model=data["model"], reasoning_effort=data.get("reasoningEffort"))


def _heard(fold: Fold, data: Event, time: float) -> Iterator[Fact]:
    if fold.turn:
        fold.turn.heard = True
        if data["id"].startswith(LOOP_NOTE):
            rounds.note_warning(fold.turn)
        fold.turn.summed_up |= data["id"].startswith(LAST_STEP_NOTE)
    source = data.get("source", {}).get("kind")
    if source == NOTICE_SOURCE:
        fold.noticed_at = time
    elif source == PERSON_SOURCE:
        fold.typed = None if fold.typed == data["id"] else fold.typed
        yield PersonSpoke(data["id"])
    yield Receipt(Signal.LOGGED, data["id"])


def _splice(fold: Fold, data: Event) -> Iterator[Receipt | PersonTyped]:
    inbox = fold.inbox[data["target"]]
    span = slice(data["start"], data["start"] + data.get("removedCount", 0))
    for id_ in inbox[span]:
        is_removed = data.get("outcome") == "canceled"
        fold.typed = None if is_removed and fold.typed == id_ else fold.typed
        yield Receipt(Signal.REMOVED if is_removed else Signal.TAKEN, id_)
    inbox[span] = [message["id"] for message in data["inserted"]]
    for message in data["inserted"]:
        if (source := message.get("source", {}).get("kind")) in (NOTICE_SOURCE, MESSAGE_SOURCE):
            fold.parked = fold.stopped = False
        elif source == PERSON_SOURCE:
            fold.typed = message["id"]
            yield PersonTyped()
        yield Receipt(Signal.INSERTED, message["id"])


def _progress(fold: Fold, turn: Turn, kind: str, data: Event, time: float) -> None:
    fold.active_at = max(fold.active_at or 0, time)
    rounds.note(turn, kind, data)
    match kind:
        case "step/start":
            turn.steps += 1
        case "assistant/message":
            _said(fold, turn, data["message"]["content"])
        case "approval/asked":
            turn.waits[data["id"]] = "approval"
            fold.activity = turn.described.get(data.get("callId") or "", fold.activity)
        case "approval/decided":
            turn.waits.pop(data["id"], None)
        case "tool/call" if data["name"] in tool_names.ASKING_A_PERSON:
            turn.waits[data["callId"]] = "answer"
        case "tool/ptc-dispatch-start":
            turn.in_bare_code = False
            if data["name"] in tool_names.ASKING_A_PERSON:
                turn.waits[data["subCallId"]] = "answer"
            if data["name"] not in tool_names.BOOKKEEPING:
                turn.note_work()
        case "tool/ptc-dispatch":
            turn.waits.pop(data["subCallId"], None)
        case "step/end":
            turn.due_at = time
            if turn.in_bare_code:
                turn.note_work()
        case "user/message" if (source := data.get("source", {})).get("kind") == PERSON_SOURCE or source.get(
            "recipientName"
        ):
            turn.submitted = None  # it answered an earlier question
            turn.rounds, turn.warned, turn.summed_up = [], False, False
        case "tool/result":
            turn.waits.pop(data["message"].get("toolCallId"), None)


def _said(fold: Fold, turn: Turn, blocks: list[Event]) -> None:
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = [block for block in blocks if block["type"] == "tool-call"]
    turn.calls += sum(call["name"] != tool_names.SUBMIT_ANSWER for call in calls)
    asides = (block.get("text", "") for block in blocks if block["type"] == "reasoning")
    turn.denied = next((aside for aside in asides if aside.startswith(DENIED)), turn.denied)
    if calls:
        described = [(call.get("id", ""), describe_call(call["name"], call.get("arguments", ""))) for call in calls]
        fold.activity, turn.described = described[-1][1], dict(described) if len(calls) > 1 else {}
        turn.called_in_step = turn.steps
    if turn.text_is_answer:
        turn.earlier_answers += [*turn.before_bookkeeping, turn.text]
        turn.text, turn.text_is_last, turn.before_bookkeeping = "", False, []
    if text.strip():
        if turn.text_is_last:
            turn.before_bookkeeping.append(turn.text)
        turn.text, turn.text_is_last = text, True
    if looks_like_json(text):
        turn.submitted = None
    tools = {_tool_of(call) for call in calls}
    # What code does shows only in the calls that it makes.
    turn.in_bare_code, turn.text_is_answer = tool_names.RUN_CODE in tools, bool(text.strip()) and not calls
    if tools - tool_names.BOOKKEEPING - {tool_names.RUN_CODE}:
        turn.note_work()


def _tool_of(call: Event) -> str:
    """An outside agent's tool is named in the call that stands for it."""
    if call["name"] != tool_names.OUTSIDE_ACTIVITY:
        return str(call["name"])
    return describe_call(call["name"], call.get("arguments", "")).partition(" ")[0]


def _end(fold: Fold, reason: Event) -> Iterator[Receipt | Ending]:
    turn, fold.turn = fold.turn, None
    ending = _ending(turn or Turn(number=0), reason)
    fold.parked, fold.stopped = True, ending.kind in ("stopped", "halted")
    if ending.kind == "restart":
        fold.jobs = {}  # its notice covers them
    signal = {"restart": Signal.RESTARTED, "stopped": Signal.STOPPED, "halted": Signal.STOPPED}.get(ending.kind)
    yield Receipt(signal or Signal.FAILED, cause=ending.cause or Cause.said("failed", ending.kind))
    if fold.handed_over:
        fold.handed_over -= 1
    elif turn or ending.kind == "stopped":  # a parent's log is read from the middle of its first delegating turn
        yield ending


def _ending(turn: Turn, reason: Event) -> Ending:
    match reason:
        case {"kind": "completed"}:
            return Ending(turn, "completed")
        case {"kind": "max-tokens"}:
            return Ending(turn, "max-tokens")
        case {"kind": "blocked"}:
            return Ending(turn, "blocked")
        case {"kind": "interrupted"} | {"kind": "aborted", "reason": {"kind": "disposed"}}:
            return Ending(turn, "restart")
        case {"kind": "aborted", "reason": {"kind": "hook", "reason": str(why)}}:
            if why.startswith(_FORMAT_1_BUDGET_STOP):
                spent = why.removeprefix(_FORMAT_1_BUDGET_STOP)
                return Ending(turn, "budget", Cause.said(_FORMAT_1_BUDGETS.get(spent[:4], "budget.token"), spent))
            return (
                Ending(turn, "halted")
                if why.startswith(OUR_STOP)
                else Ending(turn, "blocked", Cause.said("blocked", why))
            )
        case {"kind": "aborted", "reason": {"kind": "parent"}}:
            return Ending(turn, "halted")
        case {"kind": "aborted"}:
            return Ending(turn, "stopped")
        case {"kind": "error", "error": dict(error)}:
            return Ending(
                turn, "failed", of_request_error(error.get("code"), error.get("status"), str(error.get("message")))
            )
    return Ending(turn, "failed", Cause.said("failed", f"DSH ended the turn as {reason.get('kind')}"))
