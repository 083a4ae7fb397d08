"""One child as the page shows it. Every state and reason is a code, which the page words."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from ..core import wording
from ..core.children.child import Child
from ..core.children.usage import Spend, money
from ..core.life.reports import Attempt, Report
from ..core.life.timeline import Mark, Span
from ..core.messages.message import Kind, Message, ReasonCode, State
from ..core.wording.causes import reason_text
from ..service.views import ChildView, Standing, Views
from .shapes import (
    AttemptRow,
    Checkout,
    ChildRow,
    Doing,
    Group,
    Mail,
    MailReason,
    Moment,
    ProviderWait,
    Question,
    Stretch,
    Trouble,
    Used,
)

_MAIL_SHOWN = 5
_BRIEF_CHARS = 160
_MARKUP = re.compile(r"^(?:#+|>|[-*+]|```\w*)(?:\s|$)|^\|.*\|$|\B\*+\b|\b\*+\B|`", re.MULTILINE)
GROUPS: dict[Standing, Group] = {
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


@dataclass(frozen=True)
class Context:
    """What a row shows that is not in the child's own view."""

    depth: int
    below: int
    task: str
    mail: Sequence[Mail]
    checkout: Checkout | None
    question: Question | None
    renewed: bool
    """`treeBudget` is not used up."""


def row_of(views: Views, seen: ChildView, marks: Sequence[Mark], context: Context) -> ChildRow:
    child, state, last, checkout = seen.child, seen.standing, result_of(seen), context.checkout
    question = context.question if state == "answer" else None
    earlier = list(filter(None, map(views.child, child.spec.earlier_attempts)))
    work = checkout and f"{checkout.status} {checkout.snapshot} {checkout.check}"
    # The first prompt is shown as its task, and the row says why that waits.
    mail = [m for m in context.mail if m.id != f"{child.id}/prompt" or (m.dropped and not child.ended)]
    return ChildRow(
        id=first_attempt(child),
        session=child.id,
        attempts=[_attempt(it) for it in seen.attempts] if earlier else [],
        depth=context.depth,
        name=child.name,
        template=child.spec.template.id,
        route=_route(seen),
        pool=child.spec.template.pool,
        state=state,
        group=GROUPS[state],
        below=context.below,
        stoppable=not child.ended and seen.has_work,
        has_session=seen.has_session,
        created=_ms([*earlier, child][0].created_at),
        used=used(seen.total),
        own=used(sum((views.overview(it).own for it in earlier), seen.own)),
        worked=0 if seen.ticking else _ms(round(seen.seconds, 1)),
        since=_ms(round(time.time() - seen.seconds, 1)) if seen.ticking else None,
        task=context.task,
        wait=ProviderWait(provider=wait.provider, reason=wait.reason, until=_ms(wait.until))
        if (wait := seen.wait)
        else None,
        doing=_doing(seen, state, question),
        question=question,
        verified=_verified(last, checkout),
        trouble=_trouble(seen, last, renewed=context.renewed) if last else None,
        last=brief(_MARKUP.sub("", last.text).strip() or last.text) if last else "",
        checkout=checkout,
        mail=mail[-_MAIL_SHOWN:],
        stretches=_stretches(views, seen, earlier),
        moments=[*_escalations([*earlier, child]), *_moments(seen, marks)],
        revision=f"{len(marks)} {seen.died} {views.task_count(child.id)} {len(mail)} {work}",
    )


def first_attempt(child: Child) -> str:
    return (*child.spec.earlier_attempts, child.id)[0]


def result_of(seen: ChildView) -> Report | None:
    """Its last report, unless it has gone on to other work."""
    return None if seen.status in ("queued", "working") else seen.last


def brief(text: str) -> str:
    line = " ".join(text[: _BRIEF_CHARS * 10].split())
    return line if len(line) <= _BRIEF_CHARS else f"{line[:_BRIEF_CHARS]}…"


def dollars(cost: float | None) -> str | None:
    """None if it is unknown, and empty if nothing was spent."""
    return None if cost is None else money(cost) if cost else ""


def used(spend: Spend) -> Used:
    tokens = spend.tokens.total
    cost = None if spend.cost is None else money(spend.cost) if tokens or spend.cost else ""
    return Used(tokens=tokens, cost=cost, dollars=spend.dollars, estimated=spend.estimated > 0)


def _route(seen: ChildView) -> str:
    template = seen.child.spec.template
    if seen.child.spec.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _doing(seen: ChildView, state: Standing, question: Question | None) -> Doing | None:
    call = seen.activity if seen.calling and seen.activity else ""
    match state:
        case "queued":
            return Doing(kind="slot", subject="")
        case "approval":
            return Doing(kind=state, subject=call)
        case "answer":
            return Doing(kind=state, subject=brief(question.text) if question else "")
        case "working" | "stalled":
            return Doing(kind="checking" if seen.checking else "tool" if call else "thinking", subject=call)
        case "jobs":
            return Doing(kind="jobs", subject=brief(", ".join(seen.jobs)))
        case "subagents":
            return Doing(kind="subagents", subject=str(seen.busy_below))
    return None


def _trouble(seen: ChildView, last: Report, *, renewed: bool) -> Trouble | None:
    if last.code == "budget.tree" and renewed:
        return Trouble(code="renewed", raw="")
    if code := last.code:
        never_ran = code == "interrupted" and not seen.has_session
        return Trouble(code="never-ran" if never_ran else code, raw=wording.cause_text(last.cause))
    return None


def _attempt(attempt: Attempt) -> AttemptRow:
    trouble = Trouble(code=code, raw=wording.cause_text(attempt.cause)) if (code := attempt.cause_code) else None
    return AttemptRow(
        template=attempt.template, trouble=trouble, cost=dollars(attempt.cost), worked=_ms(attempt.seconds)
    )


def _verified(last: Report | None, checkout: Checkout | None) -> bool | None:
    """A report's pass does not hold for files that have changed since."""
    if last and checkout and checkout.status not in ("open", "merged", "kept", "removed"):
        return checkout.check == "passed"
    return last.verified if last else None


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


def _stretches(views: Views, seen: ChildView, earlier: Sequence[Child]) -> list[Stretch]:
    spans, began = [span for it in (*earlier, seen.child) for span in views.timeline(it)], seen.child.created_at
    if not spans and seen.seconds:  # format 1 kept no marks
        spans = [Span("working", began, began + seen.seconds)]
    return [Stretch(phase=it.phase, start=_ms(it.start), end=None if it.end is None else _ms(it.end)) for it in spans]


def _escalations(attempts: Sequence[Child]) -> list[Moment]:
    return [Moment(kind="escalated", at=_ms(it.created_at), subject=it.spec.template.id) for it in attempts[1:]]


def _moments(seen: ChildView, marks: Sequence[Mark]) -> Iterator[Moment]:
    for mark in marks:
        if mark.kind == "merged" or (mark.kind == "moved" and seen.child.spec.template.pool):
            yield Moment(kind=mark.kind, at=_ms(mark.at), subject=mark.note)
        elif mark.kind == "reported" and mark.note != "completed":
            stopped = mark.note in ("interrupted", "budget")
            yield Moment(kind="stopped" if stopped else "failed", at=_ms(mark.at), subject="")


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
