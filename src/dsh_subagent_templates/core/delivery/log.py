"""Folds a session's log into the little that we remember of it, and tells what each event means."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..config.models import Route
from .messages import Signal
from .reports import Report, Usage

Event = dict[str, Any]

FIELDS: dict[str, list[str]] = {
    "turn/start": ["turn"],
    "turn/end": ["reason"],
    "step/start": [],
    "step/end": [],
    "session/end-seed": [],
    "agent/inbox/spliced": ["target", "start", "removedCount", "outcome", "inserted.id", "inserted.source.kind"],
    "user/message": ["id", "source.kind"],
    "assistant/message": ["usage", "message.content"],
    "request/header": ["header.config"],
    "model/selection": ["provider", "model", "reasoningEffort"],
    "tool/call": ["callId", "name"],
    "tool/result": ["meta.receipt", "message.toolCallId"],
    "tool/ptc-dispatch": ["meta.receipt"],
    "approval/asked": ["id"],
    "approval/decided": ["id"],
}
"""The events that we read, and the parts of their data. Nothing else leaves the host."""

NOTICE_SOURCE = "subagent-settled"
MESSAGE_SOURCE = "agent-message"
BUDGET_STOP = "subagent budget: "


class _State(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Turn(_State):
    number: int
    started_at: float
    active_at: float
    steps: int = 0
    usage: Usage = Usage()
    heard: bool = False
    """Whether any input reached the log."""
    text: str = ""
    """The latest thing that the model said."""
    text_is_last: bool = False
    text_is_answer: bool = False
    """It came with no tool call, so the turn would have ended with it."""
    earlier_answers: list[str] = []
    """A message that arrives during the last step makes DSH go on in the same turn."""
    moved_from: list[str] = []
    waits: dict[str, Literal["approval", "answer"]] = {}

    @property
    def closing_text(self) -> str:
        return self.text if self.text_is_last else ""


class Fold(_State):
    """Stored with the cursor, so that reading goes on where it stopped."""

    inbox: dict[str, list[str]] = Field(default_factory=lambda: {"next-step": list[str](), "next-turn": []})
    turn: Turn | None = None
    parked: bool = False
    """The inbox will not run by itself."""
    stopped: bool = False
    """Somebody stopped the last turn, so it should not."""
    noticed_at: float = 0
    route: Route | None = None
    """Of the next request."""
    ran_on: str | None = None
    """The route of the last one."""
    usage: Usage = Usage()
    handed_over: int = 0
    """Ended turns still to skip, because the earlier plugin reported them."""
    repairs: int = 0
    unreported: Usage = Usage()
    last: Report | None = None


@dataclass(frozen=True)
class Receipt:
    """News of one message or, without an id, of all."""

    signal: Signal
    id: str | None = None
    cause: str = ""


@dataclass(frozen=True)
class Ending:
    turn: Turn
    kind: Literal["completed", "max-tokens", "failed", "budget", "restart", "stopped", "blocked"]
    cause: str = ""


def read(fold: Fold, event: Event) -> Iterator[Receipt | Ending]:
    """Apply one event to `fold`, in place."""
    data, time = event["data"], event["time"] / 1000
    match event["type"]:
        case "agent/inbox/spliced":
            yield from _splice(fold, data)
        case "user/message":
            if fold.turn:
                fold.turn.heard = True
            if data.get("source", {}).get("kind") == NOTICE_SOURCE:
                fold.noticed_at = time
            yield Receipt(Signal.LOGGED, data["id"])
        case "tool/result" | "tool/ptc-dispatch":
            if isinstance(meta := data.get("meta"), dict) and isinstance(meta.get("receipt"), str):
                yield Receipt(Signal.LOGGED, meta["receipt"])
        case "session/end-seed":
            fold.parked = True
            yield Receipt(Signal.RESTARTED)
        case "turn/start":
            fold.turn = Turn(number=data["turn"], started_at=time, active_at=time)
            fold.parked = fold.stopped = False
        case "step/start":
            yield Receipt(Signal.STEPPED)
        case "turn/end":
            yield from _end(fold, data["reason"], time)
        case "model/selection":
            fold.route = _route(data)
        case "request/header":
            route = _route(data["header"]["config"])
            # A person's pick is logged first, so a change that is not is a move within the pool.
            if fold.turn and fold.route and str(fold.route) != str(route):
                fold.turn.moved_from.append(fold.ran_on or str(fold.route))
            fold.route, fold.ran_on = route, str(route)
    if fold.turn:
        _progress(fold, fold.turn, event["type"], data, time)


def _route(data: Event) -> Route:
    return Route(provider=data["provider"], model=data["model"], reasoning_effort=data.get("reasoningEffort"))


def _splice(fold: Fold, data: Event) -> Iterator[Receipt]:
    inbox = fold.inbox[data["target"]]
    span = slice(data["start"], data["start"] + data.get("removedCount", 0))
    for id_ in inbox[span]:
        yield Receipt(Signal.REMOVED if data.get("outcome") == "canceled" else Signal.TAKEN, id_)
    inbox[span] = [message["id"] for message in data["inserted"]]
    for message in data["inserted"]:
        if message.get("source", {}).get("kind") in (NOTICE_SOURCE, MESSAGE_SOURCE):
            fold.parked = fold.stopped = False
        yield Receipt(Signal.INSERTED, message["id"])


def _progress(fold: Fold, turn: Turn, kind: str, data: Event, time: float) -> None:
    turn.active_at = max(turn.active_at, time)
    match kind:
        case "step/start":
            turn.steps += 1
        case "assistant/message":
            counts = data.get("usage", {})
            read_in = sum(counts.get(key, 0) for key in ("inputTokens", "cacheReadTokens", "cacheWriteTokens"))
            usage = Usage(input=read_in, output=counts.get("outputTokens", 0))
            turn.usage += usage
            fold.usage += usage
            blocks = data["message"]["content"]
            text = "".join(block["text"] for block in blocks if block["type"] == "text")
            if turn.text_is_answer:
                turn.earlier_answers.append(turn.text)
                turn.text = ""
            turn.text_is_last = bool(text.strip())
            turn.text_is_answer = turn.text_is_last and all(block["type"] != "tool-call" for block in blocks)
            if turn.text_is_last:
                turn.text = text
        case "approval/asked":
            turn.waits[data["id"]] = "approval"
        case "approval/decided":
            turn.waits.pop(data["id"], None)
        case "tool/call" if data["name"] in ("ask_user_question", "exit_plan_mode"):
            turn.waits[data["callId"]] = "answer"
        case "tool/result":
            turn.waits.pop(data["message"].get("toolCallId"), None)


def _end(fold: Fold, reason: Event, time: float) -> Iterator[Receipt | Ending]:
    turn, fold.turn = fold.turn, None
    ending = _ending(turn or Turn(number=0, started_at=time, active_at=time), reason)
    fold.parked, fold.stopped = True, ending.kind == "stopped"
    if ending.kind != "restart":
        ending.turn.active_at = time
    signal = {"restart": Signal.RESTARTED, "stopped": Signal.STOPPED}.get(ending.kind, Signal.FAILED)
    yield Receipt(signal, cause=ending.cause or ending.kind)
    if fold.handed_over:
        fold.handed_over -= 1
    elif turn:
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
            if why.startswith(BUDGET_STOP):
                return Ending(turn, "budget", why.removeprefix(BUDGET_STOP))
            return Ending(turn, "blocked", why)
        case {"kind": "aborted"}:
            return Ending(turn, "stopped")
        case {"kind": "error", "error": dict(error)}:
            labels = [str(label) for label in (error.get("code"), error.get("status")) if label]
            label = " ".join(label for label in labels if label != "UNKNOWN")
            return Ending(turn, "failed", ": ".join(filter(None, (label, str(error.get("message"))[:2000]))))
    return Ending(turn, "failed", f"DSH ended the turn as {reason.get('kind')}")
