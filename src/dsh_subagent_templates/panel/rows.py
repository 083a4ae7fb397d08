"""One child as the page shows it. Every state and reason is a code, which the page words."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.children.child import Child
from ..core.children.lifecycle import ChildState
from ..core.children.marks import Mark, Span, spans
from ..core.children.usage import Spend, money
from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from ..core.delivery.troubles import trouble
from ..service.views import Overview, Views
from .shapes import Checkout, ChildRow, Doing, Group, Mail, MailReason, Moment, RowState, Stretch, Trouble, Used

_MAIL_SHOWN = 5
_BRIEF_CHARS = 160
_MARKUP = re.compile(r"^(?:#+|>|[-*+]|```\w*)(?:\s|$)|^\|.*\|$|\B\*+\b|\b\*+\B|`", re.MULTILINE)
_STATES: dict[str, RowState] = {
    "queued": "queued",
    "working": "working",
    "stalled": "stalled",
    "approval": "approval",
    "answer": "answer",
    "waiting for its subagents": "subagents",
    "waiting for its jobs": "jobs",
    "stopped": "stopped",
    "idle": "idle",
}
_GROUPS: dict[RowState, Group] = {
    "approval": "you",
    "answer": "you",
    "stalled": "stalled",
    "failed": "failed",
    "working": "working",
    "stopping": "working",
    "subagents": "waiting",
    "jobs": "waiting",
    "queued": "queued",
    "stopped": "stopped",
    "idle": "idle",
    "ended": "ended",
    "deleted": "ended",
}
MAIL_REASONS: dict[str, MailReason] = {
    "waits for a free slot": "slot",
    "for its next step": "step",
    "its recipient was stopped": "stopped",
    "it waits briefly": "batch",
    "is not open in any DSH process": "closed",
    "archived": "archived",
    "its recipient was deleted": "deleted",
    "a stop discarded it": "discarded",
    "removed from the inbox": "removed",
    "taken out of the inbox": "removed",
    "ended before reading it": "unread",
}
"""By a part of the reason, which is stored as a sentence."""


def row_of(views: Views, seen: Overview, depth: int, below: int, task: str, mail: Sequence[Mail]) -> ChildRow:
    child, state, last, marks = seen.child, _state(seen), result_of(seen), views.marks(seen.child)
    # The first prompt is shown as its task, and the row says why that waits.
    mail = [m for m in mail if m.id != f"{child.id}/prompt" or (m.dropped and not child.ended)]
    return ChildRow(
        id=child.id,
        depth=depth,
        name=child.name,
        template=child.spec.template.id,
        route=_route(seen),
        pool=child.spec.template.pool,
        state=state,
        group=_GROUPS[state],
        below=below,
        stoppable=not child.ended and (seen.status != "idle" or bool(seen.jobs or seen.busy_below)),
        has_session=seen.has_session,
        created=_ms(child.created_at),
        used=used(spend_of(seen)),
        task=task,
        doing=_doing(seen, state),
        trouble=_trouble(seen, last) if last else None,
        last=brief(_MARKUP.sub("", last.text).strip() or last.text) if last else "",
        verified=last.verified if last else None,
        checkout=_checkout(child, last, marks),
        mail=mail[-_MAIL_SHOWN:],
        stretches=[_stretch(seen, span) for span in _spans(seen, marks)],
        moments=list(_moments(seen, marks)),
        revision=f"{len(marks)} {seen.died} {views.account(child.id).renewed_by} {len(mail)}",
    )


def result_of(seen: Overview) -> Report | None:
    """Its last report, unless it has gone on to other work."""
    return None if seen.status in ("queued", "working") else seen.last


def conflicts(marks: Sequence[Mark]) -> list[str]:
    """Those of a merge after which the child has not worked."""
    mark = _last_about_files(marks)
    return list(json.loads(mark.note)) if mark and mark.kind == "conflict" else []


def brief(text: str) -> str:
    line = " ".join(text[: _BRIEF_CHARS * 10].split())
    return line if len(line) <= _BRIEF_CHARS else f"{line[:_BRIEF_CHARS]}…"


def spend_of(seen: Overview) -> Spend:
    """An outside agent that reports no usage has not worked for free."""
    silent = seen.child.spec.outside and seen.has_session and not (seen.own.tokens.total or seen.own.dollars)
    return replace(seen.own, unpriced=1) if silent else seen.own


def used(spend: Spend) -> Used:
    tokens = spend.tokens.total
    cost = None if spend.cost is None else money(spend.cost) if tokens or spend.cost else ""
    return Used(tokens=tokens, cost=cost, dollars=spend.dollars)


def _route(seen: Overview) -> str:
    template = seen.child.spec.template
    if seen.child.spec.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _state(seen: Overview) -> RowState:
    if seen.child.ended:
        return "deleted" if seen.child.deleted else "ended"
    if seen.child.state is ChildState.STOPPING and not seen.died:
        return "stopping"
    state = _STATES[seen.waiting_for or seen.standing]
    outcome = seen.last.outcome if seen.last else "completed"
    if state not in ("idle", "stopped") or outcome == "completed":
        return state
    return "stopped" if outcome in ("interrupted", "budget") else "failed"


def _doing(seen: Overview, state: RowState) -> Doing | None:
    call = seen.activity if seen.calling and seen.activity else ""
    match state:
        case "queued":
            return Doing(kind="slot", subject="")
        case "approval" | "answer":
            return Doing(kind=state, subject=call if state == "approval" else "")
        case "working" | "stalled":
            return Doing(kind="checking" if seen.checking else "tool" if call else "thinking", subject=call)
        case "jobs":
            return Doing(kind="jobs", subject=brief(", ".join(seen.jobs)))
        case "subagents":
            return Doing(kind="subagents", subject=str(seen.busy_below))
    return None


def _trouble(seen: Overview, last: Report) -> Trouble | None:
    if code := trouble(last):
        never_ran = code == "interrupted" and not seen.has_session
        return Trouble(code="never-ran" if never_ran else code, raw=last.cause or "")
    return None


def _last_about_files(marks: Sequence[Mark]) -> Mark | None:
    return next(
        (mark for mark in reversed(marks) if mark.kind in ("reported", "merged", "conflict", "discarded")), None
    )


def _checkout(child: Child, last: Report | None, marks: Sequence[Mark]) -> Checkout | None:
    if not (isolation := child.spec.isolation):
        return None
    mark, plain = _last_about_files(marks), Checkout(status="open", added=0, removed=0, names=[])
    news: dict[str, object] = {}
    if isolation.left:
        news = {"status": "left", "names": [isolation.left]}
    elif isolation.branches and not isolation.made:
        news = {"status": "kept", "names": list(isolation.branches)}
    elif child.deleted:
        news = {"status": "removed"}
    elif last and mark and mark.kind != "reported":
        news = {"status": mark.kind, "names": conflicts(marks)}
    elif last and last.changes:
        added, removed = sum(it.added for it in last.changes), sum(it.removed for it in last.changes)
        news = {"status": "unmerged", "added": added, "removed": removed}
    return plain.model_copy(update=news)


def mail_of(views: Views, message: Message) -> Mail:
    reason = views.why_unseen(message)
    return Mail(
        id=message.id,
        dropped=message.state is State.DROPPED,
        to_parent=message.kind is not Kind.PROMPT,
        why=next((code for part, code in MAIL_REASONS.items() if part in reason), "other"),
        reason=reason,
        text=brief(message.body if isinstance(message.body, str) else message.body.text),
    )


def _spans(seen: Overview, marks: Sequence[Mark]) -> list[Span]:
    if not marks and seen.last and seen.last.seconds:  # an earlier release kept no marks
        return [Span("working", seen.child.created_at, seen.child.created_at + seen.last.seconds)]
    return spans(marks)


def _stretch(seen: Overview, span: Span) -> Stretch:
    end = span.end
    if end is None and seen.status == "idle" and not seen.jobs:  # its process died
        end = max(seen.active_at or 0, span.start)
    return Stretch(phase=span.phase, start=_ms(span.start), end=None if end is None else _ms(end))


def _moments(seen: Overview, marks: Sequence[Mark]) -> Iterator[Moment]:
    for mark in marks:
        if mark.kind == "merged" or (mark.kind == "moved" and seen.child.spec.template.pool):
            yield Moment(kind=mark.kind, at=_ms(mark.at), subject=mark.note)
        elif mark.kind == "reported" and mark.note != "completed":
            stopped = mark.note in ("interrupted", "budget")
            yield Moment(kind="stopped" if stopped else "failed", at=_ms(mark.at), subject="")


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
