"""A session's descendants as the page draws them. `plugin/client/types.d.ts` has the same shapes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..core.children.child import Child, ChildState
from ..core.children.scope import may_delegate
from ..core.delivery.messages import Kind, Message, State
from ..core.delivery.reports import Report
from ..service.facade import Service
from ..service.overview import Overview, overview, why_unseen

Json = dict[str, Any]

_MAIL_SHOWN = 5
_MAIL_CHARS = 200
_CAUSES = {
    "max-tokens": "Ran out of tokens, so the answer is cut off.",
    "budget": "Used up its {cause}.",
    "restart": "Stopped by a restart. Send a message to continue.",
    "failed": "{cause}",
}


def family(service: Service, session: str) -> Json:
    children = service.store.children
    rows = list(_rows(service, session, 0))
    me = children.get(session)
    gone = (ChildState.ENDED, ChildState.DELETING, ChildState.DELETED)
    return {
        "origin": me and {"parent": me.parent, "name": me.name, "template": me.spec.template.id},
        "mayDelegate": may_delegate(service.settings.config, me),
        "order": [row["id"] for row in rows],
        "children": {row["id"]: row for row in rows},
        "ended": [id_ for state in gone for id_ in children.ids_in(session, state)],
        "usage": _usage(rows),
    }


def _rows(service: Service, parent: str, depth: int) -> Iterator[Json]:
    store = service.store
    children = [child for child in store.children.of(parent) if not child.ended]
    upward = defaultdict(list)
    for message in _unseen(service, parent) if children else ():
        upward[message.sender].append(message)
    for child in children:
        seen = overview(store, child)
        mail = [*(m for m in _unseen(service, child.id) if m.kind is Kind.PROMPT), *upward[child.id]]
        yield {
            "id": child.id,
            "depth": depth,
            "name": child.name,
            "template": child.spec.template.id,
            "route": _route(seen),
            "state": _state(seen),
            "hasSession": seen.has_session,
            "created": round(child.created_at * 1000),
            "tokens": seen.usage.total,
            "last": _summary(seen.last) if seen.last else "",
            "mail": [_mail(service, child, message) for message in mail[-_MAIL_SHOWN:]],
        }
        yield from _rows(service, child.id, depth + 1)


def _route(seen: Overview) -> str:
    template = seen.child.spec.template
    if template.outside and seen.route == str(seen.child.spec.route):
        return "/".join(filter(None, (template.backend, template.model)))
    return seen.route or ""


def _state(seen: Overview) -> str:
    if seen.child.state is ChildState.IDLE and seen.last and seen.last.outcome != "completed":
        return "failed"
    return seen.waiting_for or seen.child.status


def _summary(report: Report) -> str:
    cause = _CAUSES.get(report.outcome, "").format(cause=report.cause)
    return "\n".join(filter(None, (cause, report.text.strip())))


def _unseen(service: Service, recipient: str) -> list[Message]:
    outbox = service.store.outbox
    return [*outbox.dropped(recipient), *(m for m in outbox.undelivered(recipient) if _is_held_up(service, m))]


def _is_held_up(service: Service, message: Message) -> bool:
    """Every message is undelivered for a moment. Showing those would only make the rows flicker."""
    store = service.store
    if message.state is State.QUEUED:
        fold = store.cursors.fold(message.recipient)
        return fold.stopped or bool(fold.turn and fold.turn.steps)
    if message.state is State.PENDING and not message.reason:
        recipient = store.children.get(message.recipient)
        if recipient and recipient.state is ChildState.QUEUED:
            return True
        return message.kind is not Kind.PROMPT and message.recipient not in service.exchange.live
    return message.state not in (State.HELD, State.CLAIMED)


def _mail(service: Service, child: Child, message: Message) -> Json:
    """`wait` names the two everyday reasons, which the page can say in its own language."""
    upward, wait = message.kind is not Kind.PROMPT, None
    if message.state is State.PENDING and not upward and child.state is ChildState.QUEUED:
        wait = "slot"
    elif message.state is State.QUEUED and not service.store.cursors.fold(message.recipient).stopped:
        wait = "step"
    text = message.body if isinstance(message.body, str) else _summary(message.body)
    return {
        "id": message.id,
        "dropped": message.state is State.DROPPED,
        "toParent": upward,
        "wait": wait,
        "reason": why_unseen(service.store, message),
        "text": text[:_MAIL_CHARS],
    }


def _usage(rows: list[Json]) -> list[Json]:
    tokens = defaultdict(list)
    for row in rows:
        tokens[row["template"]].append(row["tokens"])
    totals = [{"template": id_, "children": len(each), "tokens": sum(each)} for id_, each in tokens.items()]
    return sorted(totals, key=lambda total: -total["tokens"])
