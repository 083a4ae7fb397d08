"""A session's descendants as the page draws them. `plugin/client/types.d.ts` has the same shapes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..core.children.child import Child
from ..core.children.lifecycle import ChildState
from ..core.children.scope import may_delegate
from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from ..core.delivery.wording import budget_phrase
from ..service.facade import Service
from ..service.views import Overview

Json = dict[str, Any]

_MAIL_SHOWN = 5
_MAIL_CHARS = 200
_CAUSES = {
    "max-tokens": "Ran out of tokens, so the answer is cut off.",
    "budget": "Used up {budget}.",
    "restart": "Stopped by a restart. Send a message to continue.",
    "interrupted": "Stopped. Send a message to continue.",
    "failed": "{cause}",
}


def family(service: Service, session: str) -> Json:
    rows = list(_rows(service, session, 0))
    me = service.views.child(session)
    return {
        "origin": me and {"parent": me.parent, "name": me.name, "template": me.spec.template.id},
        "mayDelegate": may_delegate(service.settings.config, me),
        "order": [row["id"] for row in rows],
        "children": {row["id"]: row for row in rows},
        "ended": service.views.gone(session),
        "usage": _usage(rows),
    }


def _rows(service: Service, parent: str, depth: int) -> Iterator[Json]:
    views = service.views
    children = [child for child in views.children(parent) if not child.ended]
    upward = defaultdict(list)
    for message in views.held_up(parent) if children else ():
        upward[message.sender].append(message)
    for child in children:
        seen = views.overview(child)
        mail = [*(m for m in views.held_up(child.id) if m.kind is Kind.PROMPT), *upward[child.id]]
        yield {
            "id": child.id,
            "depth": depth,
            "name": child.name,
            "template": child.spec.template.id,
            "route": _route(seen),
            "state": _state(seen),
            "hasSession": seen.has_session,
            "created": round(child.created_at * 1000),
            "tokens": seen.own.tokens.total,
            "last": _summary(seen.last) if seen.last else "",
            "mail": [_mail(service, child, message) for message in mail[-_MAIL_SHOWN:]],
        }
        yield from _rows(service, child.id, depth + 1)


def _route(seen: Overview) -> str:
    template = seen.child.spec.template
    if seen.child.spec.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _state(seen: Overview) -> str:
    if seen.status == "idle" and seen.last and seen.last.outcome not in ("completed", "interrupted"):
        return "failed"
    return seen.waiting_for or seen.status


def _summary(report: Report) -> str:
    cause = _CAUSES.get(report.outcome, "").format(cause=report.cause, budget=budget_phrase(report.cause))
    return "\n".join(filter(None, (cause, report.text.strip())))


def _mail(service: Service, child: Child, message: Message) -> Json:
    """`wait` names the two everyday reasons, which the page can say in its own language."""
    upward, wait = message.kind is not Kind.PROMPT, None
    if message.state is State.PENDING and not upward and child.state is ChildState.QUEUED:
        wait = "slot"
    elif message.state is State.QUEUED and not service.views.is_stopped(message.recipient):
        wait = "step"
    text = message.body if isinstance(message.body, str) else _summary(message.body)
    return {
        "id": message.id,
        "dropped": message.state is State.DROPPED,
        "toParent": upward,
        "wait": wait,
        "reason": service.views.why_unseen(message),
        "text": text[:_MAIL_CHARS],
    }


def _usage(rows: list[Json]) -> list[Json]:
    tokens = defaultdict(list)
    for row in rows:
        tokens[row["template"]].append(row["tokens"])
    totals = [{"template": id_, "children": len(each), "tokens": sum(each)} for id_, each in tokens.items()]
    return sorted(totals, key=lambda total: -total["tokens"])
