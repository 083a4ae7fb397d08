"""The four tools that manage children, and `ask_parent`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ..core import limits
from ..core.children.child import Child
from ..core.config.validation import nearest
from ..core.delivery import wording
from ..core.delivery.wording import quote, quote_all
from ..service.facade import Service
from .call import Answer, Arguments, Call

_Name = Annotated[str, Field(max_length=limits.NAME_CHARS * 4)]


class _Named(Arguments):
    name: _Name


class _Message(_Named):
    message: str


class _Names(Arguments):
    names: Annotated[list[_Name], Field(min_length=1), BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Question(Arguments):
    question: str


async def list_children(service: Service, call: Call) -> Answer:
    call.parsed(Arguments)
    children = await service.management.children(call.caller.id)
    rows = [{"name": c.name, "template": c.spec.template.id, "status": c.status} for c in children]
    lines = [f"- {quote(row['name'])} ({row['template']}): {row['status']}" for row in rows]
    return Answer(rows, "\n".join(lines) or "You have no subagents.")


async def message(service: Service, call: Call) -> Answer:
    args = call.parsed(_Message)
    child = await _reachable(service, call, args.name)
    if isinstance(child, Answer):
        return child
    await service.management.message(child, args.message, key=call.key)
    queued = (service.store.children.get(child.id) or child).status == "queued"
    when = " It is queued until a slot is free." if queued else ""
    return _status(child.name, "delivered", f"Delivered to {quote(child.name)}.{when}")


async def interrupt(service: Service, call: Call) -> Answer:
    child = await _reachable(service, call, call.parsed(_Named).name)
    if isinstance(child, Answer):
        return child
    unread = await service.management.interrupt(child)
    advice = "A message continues it."
    if unread:
        advice = f"It never got your last {unread} prompt(s), so send the task again to continue it."
    return _status(child.name, "interrupted", f"Interrupted {quote(child.name)}. {advice}")


async def delete(service: Service, call: Call) -> Answer:
    done = await service.management.delete(call.caller.id, call.parsed(_Names).names, key=call.key)
    parts = {
        "Deleted": done.deleted,
        "Their own subagents were interrupted": done.interrupted,
        "Not found": done.not_found,
    }
    lines = [f"{label}: {quote_all(names)}." for label, names in parts.items() if names]
    value = {
        "deleted": done.deleted,
        "notFound": done.not_found,
        "interrupted": done.interrupted,
        "refused": list(done.refused),
    }
    return Answer(value, "\n".join([*lines, *done.refused.values()]) or "You have no subagents.")


async def ask_parent(service: Service, call: Call) -> Answer:
    await service.management.ask_parent(call.caller.id, call.parsed(_Question).question, key=call.key)
    return Answer({"delivered": True}, "Delivered. Go on with what you can, or end your turn to await the reply.")


async def _reachable(service: Service, call: Call, name: str) -> Child | Answer:
    child = await service.management.find(call.caller.id, name)
    if child is None:
        names = [other.name for other in service.store.children.of(call.caller.id, 1000)]
        return _status(name, "unknown", wording.unknown_name(name, nearest(name, names, 3)))
    return _status(name, "ended", wording.has_ended(name)) if child.ended else child


def _status(name: str, status: str, text: str) -> Answer:
    return Answer({"name": name, "status": status}, text)
