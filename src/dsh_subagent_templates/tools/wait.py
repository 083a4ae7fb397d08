"""`wait_subagents`."""

from typing import Annotated

from pydantic import Field

from ..core import tool_names, wording
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.life.reports import Report
from ..core.messages.message import Message
from ..host.protocol import Returned, ToolCall, ToolResult, WaitMeta
from ..service.facade import Mode, Service, Waited
from .names import Names, unknown
from .pulling import Pull, Pulled
from .tool import TEXT, TEXTS, Arguments, Json, SubagentTool, parents, record

_NONE_WORKS = "None of your subagents is working."
_RECALLED = 20


class _Arguments(Arguments):
    names: Annotated[Names | None, Field(description="Default: all that work.")] = None
    mode: Mode | None = None
    timeout_seconds: Annotated[float | None, Field(ge=0, le=10**9)] = None


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    parent, route = call.caller.id, call.caller.route
    children = await _chosen(service, parent, args.names)
    available = await service.mail.room(route, call.bulky_calls)
    waited = await service.mail.wait(
        parent, children, args.mode or "all", seconds=args.timeout_seconds, key=call.key, available=available
    )
    texts = [wording.render(message) for message in await service.mail.fit(waited.messages, route, call.bulky_calls)]
    value = {
        "results": [_result(message) for message in waited.messages],
        "working": [child.name for child in children if child.id in waited.busy],
    }
    text = "\n\n".join([*texts, *_the_rest(service, children, waited)]) or _NONE_WORKS
    returned = [Returned.of(message, shown) for message, shown in zip(waited.messages, texts, strict=False)]
    meta = WaitMeta(receipts=[message.id for message in waited.messages], returned=returned)
    return ToolResult(value=value, text=text, meta=meta.dump())


async def _pull(service: Service, call: ToolCall, args: _Arguments, pull: Pull) -> str:
    children = await _chosen(service, call.caller.id, args.names)
    named = bool(args.names) and "*" not in (args.names or ())
    waited = await pull.wait(children, args.mode or "all", args.timeout_seconds, named=named)
    if children:
        children = [child for child in children if not (named and _has_answered(service, child, waited))]
        again = [f"Call {tool_names.WAIT} again for those."] if waited.busy else []
        return "\n".join([*_the_rest(service, children, waited), *again])
    # A client that gives up on a call without telling us has missed a result, and learns here where it is.
    return "\n".join([_NONE_WORKS, *_the_rest(service, service.views.children(call.caller.id, _RECALLED), waited)])


def _has_answered(service: Service, child: Child, waited: Waited) -> bool:
    views = service.views
    is_at_rest = child.id not in waited.busy and not views.is_stopped(views.current(child).id)
    return is_at_rest and views.last_answer(child) is not None


async def _chosen(service: Service, parent: str, names: list[str] | None) -> list[Child]:
    if not names or "*" in names:
        return service.views.expected(parent)
    children = []
    for name in dict.fromkeys(names):
        if (child := await service.children.find(parent, name)) is None:
            raise CallError(unknown(service, parent, name))
        children.append(child)
    return children


def _result(message: Message) -> Json:
    if not isinstance(report := message.body, Report):
        return {"name": message.name, "outcome": message.kind.value, "output": report}
    whole = report.outcome == "completed" and not report.whole_text_file
    return {
        "name": message.name,
        "outcome": report.outcome,
        "output": report.text if whole else wording.render(message),
    }


def _the_rest(service: Service, children: list[Child], waited: Waited) -> list[str]:
    """What became of those whose result is not here."""
    heard = {message.sender for message in waited.messages}
    groups: dict[str, list[str]] = {}
    for child in children:
        now = service.views.current(service.views.child(child.id) or child)
        if child.id in waited.busy:
            label = "Stalled" if service.views.overview(now).stalled else "Still working"
        elif child.id in waited.following:
            label = "Their results follow as messages"
        elif now.id in heard:
            continue
        elif now.ended:
            label = "Ended"
        elif service.views.is_stopped(now.id):
            label = f"Stopped, until {tool_names.MESSAGE} continues them"
        else:
            label = f"Idle, with nothing new ({tool_names.READ} has the last answer)"
        groups.setdefault(label, []).append(child.name)
    return [f"{label}: {wording.quote_some(names)}." for label, names in groups.items()]


TOOL = SubagentTool(
    name=tool_names.WAIT,
    description="Block until subagents finish or ask, and get their results here. Call it once, when you have "
    "nothing else to do. Never poll.",
    arguments=_Arguments,
    output=record(results={"type": "array", "items": record(name=TEXT, outcome=TEXT, output=TEXT)}, working=TEXTS),
    offered_to=parents,
    run=_run,
    bulky=True,
    read_only=True,
    pulled=Pulled(
        describe=lambda _: (
            "Block until subagents finish or ask, and get their results here. Name yours. If some still work when it "
            "returns, call it again for those. Do not end your turn while you expect a result: nothing will wake you."
        ),
        run=_pull,
    ),
)
