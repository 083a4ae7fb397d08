"""A session's descendants as the page draws them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ..core.children.child import Child
from ..core.children.lifecycle import ChildState
from ..core.children.scope import may_delegate
from ..core.children.usage import Spend, money
from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from ..core.delivery.wording import budget_phrase
from ..service.facade import Service
from ..service.views import Overview
from .shapes import ChildRow, Family, Mail, Parentage, RowState, TemplateTotal, Used

_MAIL_SHOWN = 5
_MAIL_CHARS = 200
_CAUSES = {
    "max-tokens": "Ran out of tokens, so the answer is cut off.",
    "budget": "Used up {budget}.",
    "restart": "Stopped by a restart. Send a message to continue.",
    "interrupted": "Stopped. Send a message to continue.",
    "failed": "{cause}",
}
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


def family(service: Service, session: str) -> Family:
    listed = list(_rows(service, session, 0))
    spends = defaultdict(list)
    for row, spend in listed:
        spends[row.template].append(spend)
    totals = [TemplateTotal(template=id_, children=len(each), used=_used(*each)) for id_, each in spends.items()]
    me = service.views.child(session)
    return Family(
        origin=Parentage(parent=me.parent, name=me.name, template=me.spec.template.id) if me else None,
        may_delegate=may_delegate(service.settings.config, me),
        order=[row.id for row, _ in listed],
        children={row.id: row for row, _ in listed},
        ended=service.views.gone(session),
        by_template=sorted(totals, key=lambda total: -total.used.tokens),
        used=_used(*(spend for _, spend in listed)),
    )


def _rows(service: Service, parent: str, depth: int) -> Iterator[tuple[ChildRow, Spend]]:
    views = service.views
    children = [child for child in views.children(parent) if not child.ended]
    upward = defaultdict(list)
    for message in views.held_up(parent) if children else ():
        upward[message.sender].append(message)
    for child in children:
        seen = views.overview(child)
        mail = [*(m for m in views.held_up(child.id) if m.kind is Kind.PROMPT), *upward[child.id]]
        spend = _spend(seen)
        row = ChildRow(
            id=child.id,
            depth=depth,
            name=child.name,
            template=child.spec.template.id,
            route=_route(seen),
            state=_state(seen),
            stoppable=seen.status != "idle" or bool(seen.jobs or seen.busy_below),
            has_session=seen.has_session,
            created=round(child.created_at * 1000),
            used=_used(spend),
            last=_summary(seen.last) if seen.last else "",
            mail=[_mail(service, child, message) for message in mail[-_MAIL_SHOWN:]],
        )
        yield row, spend
        yield from _rows(service, child.id, depth + 1)


def _route(seen: Overview) -> str:
    template = seen.child.spec.template
    if seen.child.spec.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _state(seen: Overview) -> RowState:
    state = _STATES[seen.waiting_for or seen.standing]
    outcome = seen.last.outcome if seen.last else "completed"
    if state == "idle" and outcome not in ("completed", "interrupted"):
        return "failed"
    return "failed" if state == "stopped" and outcome == "failed" else state


def _spend(seen: Overview) -> Spend:
    """An outside agent that reports no usage has not worked for free."""
    silent = seen.child.spec.outside and seen.has_session and not (seen.own.tokens.total or seen.own.dollars)
    return replace(seen.own, unpriced=1) if silent else seen.own


def _used(*spends: Spend) -> Used:
    spend = sum(spends, Spend())
    tokens = spend.tokens.total
    if spend.cost is None:
        return Used(tokens=tokens, cost=None)
    return Used(tokens=tokens, cost=money(spend.cost) if tokens or spend.cost else "")


def _summary(report: Report) -> str:
    cause = _CAUSES.get(report.outcome, "").format(cause=report.cause, budget=budget_phrase(report.cause))
    return "\n".join(filter(None, (cause, report.text.strip())))


def _mail(service: Service, child: Child, message: Message) -> Mail:
    upward = message.kind is not Kind.PROMPT
    wait: Literal["slot", "step"] | None = None
    if message.state is State.PENDING and not upward and child.state is ChildState.QUEUED:
        wait = "slot"
    elif message.state is State.QUEUED and not service.views.is_stopped(message.recipient):
        wait = "step"
    text = message.body if isinstance(message.body, str) else _summary(message.body)
    return Mail(
        id=message.id,
        dropped=message.state is State.DROPPED,
        to_parent=upward,
        wait=wait,
        reason=service.views.why_unseen(message),
        text=text[:_MAIL_CHARS],
    )
