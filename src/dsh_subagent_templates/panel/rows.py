"""One child as the page shows it. Every state and reason is a code, which the page words."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from typing import get_args

from ..core import wording
from ..core.children.child import Child
from ..core.children.usage import Spend, money
from ..core.life.reports import Report
from ..core.life.timeline import Mark, Span, last_about_files
from ..core.messages.message import Kind, Message, ReasonCode, State
from ..core.wording.causes import reason_text
from ..service.views import ChildView, Standing, Views
from .shapes import Checkout, ChildRow, Doing, Group, Mail, MailReason, Moment, ProviderWait, Stretch, Trouble, Used

_MAIL_SHOWN = 5
_BRIEF_CHARS = 160
_MARKUP = re.compile(r"^(?:#+|>|[-*+]|```\w*)(?:\s|$)|^\|.*\|$|\B\*+\b|\b\*+\B|`", re.MULTILINE)
_GROUPS: dict[Standing, Group] = {
    "approval": "you",
    "answer": "you",
    "stalled": "stalled",
    "failed": "failed",
    "working": "working",
    "stopping": "working",
    "subagents": "waiting",
    "jobs": "waiting",
    "provider": "waiting",
    "queued": "queued",
    "stopped": "stopped",
    "idle": "idle",
    "ended": "ended",
    "deleted": "ended",
}
_PAGE_REASONS: dict[ReasonCode, MailReason] = {
    **{code: code for code in get_args(MailReason)},
    "ended": "archived",
    "canceled": "removed",
    "given-up": "unread",
}
"""The page has sentences of its own for these. It shows any other reason in English."""


def row_of(views: Views, seen: ChildView, depth: int, below: int, task: str, mail: Sequence[Mail]) -> ChildRow:
    child, state, last, marks = seen.child, seen.standing, result_of(seen), views.marks(seen.child)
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
        stoppable=not child.ended and seen.has_work,
        has_session=seen.has_session,
        created=_ms(child.created_at),
        used=used(seen.total),
        own=used(seen.own),
        worked=0 if seen.ticking else _ms(round(seen.seconds, 1)),
        since=_ms(round(time.time() - seen.seconds, 1)) if seen.ticking else None,
        task=task,
        wait=ProviderWait(provider=wait.provider, reason=wait.reason, until=_ms(wait.until))
        if (wait := seen.wait)
        else None,
        doing=_doing(seen, state),
        verified=last.verified if last else None,
        trouble=_trouble(seen, last) if last else None,
        last=brief(_MARKUP.sub("", last.text).strip() or last.text) if last else "",
        checkout=_checkout(child, last, marks),
        mail=mail[-_MAIL_SHOWN:],
        stretches=_stretches(views, seen),
        moments=list(_moments(seen, marks)),
        revision=f"{len(marks)} {seen.died} {views.task_count(child.id)} {len(mail)}",
    )


def result_of(seen: ChildView) -> Report | None:
    """Its last report, unless it has gone on to other work."""
    return None if seen.status in ("queued", "working") else seen.last


def conflicts(marks: Sequence[Mark]) -> list[str]:
    """Those of a merge after which the child has not worked."""
    mark = last_about_files(marks)
    return list(json.loads(mark.note)) if mark and mark.kind == "conflict" else []


def brief(text: str) -> str:
    line = " ".join(text[: _BRIEF_CHARS * 10].split())
    return line if len(line) <= _BRIEF_CHARS else f"{line[:_BRIEF_CHARS]}…"


def used(spend: Spend) -> Used:
    tokens = spend.tokens.total
    cost = None if spend.cost is None else money(spend.cost) if tokens or spend.cost else ""
    return Used(tokens=tokens, cost=cost, dollars=spend.dollars, estimated=spend.estimated > 0)


def _route(seen: ChildView) -> str:
    template = seen.child.spec.template
    if seen.child.spec.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _doing(seen: ChildView, state: Standing) -> Doing | None:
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


def _trouble(seen: ChildView, last: Report) -> Trouble | None:
    if code := last.code:
        never_ran = code == "interrupted" and not seen.has_session
        return Trouble(code="never-ran" if never_ran else code, raw=wording.cause_text(last.cause))
    return None


def _checkout(child: Child, last: Report | None, marks: Sequence[Mark]) -> Checkout | None:
    if not (isolation := child.spec.isolation):
        return None
    mark, plain = last_about_files(marks), Checkout(status="open", added=0, removed=0, names=[])
    news: dict[str, object] = {}
    if isolation.left:
        news = {"status": "left", "names": [isolation.left]}
    elif isolation.branches and not isolation.made:
        news = {"status": "kept", "names": list(isolation.branches)}
    elif child.deleted:
        news = {"status": "removed"}
    elif last and mark and mark.kind not in ("reported", "undone"):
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
        why=_PAGE_REASONS.get(reason.code, "other"),
        reason=reason_text(reason, message.failures),
        text=brief(message.body if isinstance(message.body, str) else message.body.text),
    )


def _stretches(views: Views, seen: ChildView) -> list[Stretch]:
    spans, began = views.timeline(seen.child), seen.child.created_at
    if not spans and seen.seconds:  # format 1 kept no marks
        spans = [Span("working", began, began + seen.seconds)]
    return [Stretch(phase=it.phase, start=_ms(it.start), end=None if it.end is None else _ms(it.end)) for it in spans]


def _moments(seen: ChildView, marks: Sequence[Mark]) -> Iterator[Moment]:
    for mark in marks:
        if mark.kind == "merged" or (mark.kind == "moved" and seen.child.spec.template.pool):
            yield Moment(kind=mark.kind, at=_ms(mark.at), subject=mark.note)
        elif mark.kind == "reported" and mark.note != "completed":
            stopped = mark.note in ("interrupted", "budget")
            yield Moment(kind="stopped" if stopped else "failed", at=_ms(mark.at), subject="")


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
