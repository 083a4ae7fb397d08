"""`read_subagent`."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

from pydantic import Field

from ..core import tool_names, wording
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.messages import room
from ..host.protocol import ToolCall, ToolResult
from ..service.facade import Service
from .names import Named, unknown
from .pulling import Pull, Pulled
from .tool import TEXT, SubagentTool, parents, record

_PAGE_BYTES = 20_000
_FRAME_BYTES = 400
"""For the lines around a page."""
_ENTRY_CHARS = 500


class _Arguments(Named):
    part: Literal["answer", "activity", "diff"] | None = None
    offset: Annotated[int | None, Field(ge=0)] = None


async def _run(service: Service, call: ToolCall, args: _Arguments) -> ToolResult:
    return await _page(service, call, args, await service.mail.room(call.caller.route, call.bulky_calls))


async def _pull(service: Service, call: ToolCall, args: _Arguments, pull: Pull) -> str:
    return (await _page(service, call, args, pull.room)).text


async def _page(service: Service, call: ToolCall, args: _Arguments, available: int) -> ToolResult:
    if (child := await service.children.find(call.caller.id, args.name)) is None:
        raise CallError(unknown(service, call.caller.id, args.name))
    heading, whole = await _PARTS[args.part or "answer"](service, child)
    start = args.offset or 0
    if start > len(whole):
        raise CallError(f"`offset` is past the end: there are {len(whole):,} characters. Start from 0.")
    size = min(available - _FRAME_BYTES, _PAGE_BYTES)
    page = room.clip(whole[start : start + size], size)
    value: dict[str, str | int] = {"name": child.name, "text": page}
    lines = [heading, wording.defuse(page)]
    if (end := start + len(page)) < len(whole):
        value["nextOffset"] = end
        lines.append(f"[{len(whole) - end:,} more characters: go on with offset {end}]")
    return ToolResult(value=value, text="\n".join(filter(None, lines)))


async def _answer(service: Service, child: Child) -> tuple[str, str]:
    name = wording.quote(child.name)
    if (last := service.views.last_answer(child)) is None:
        return f"Subagent {name} has not answered yet. It is {service.views.status(child)}.", ""
    ending = "" if last.outcome == "completed" else f", whose task ended as {last.outcome}"
    if not last.text and (earlier := service.views.latest_text(child)):
        return f"The last task of {name} ended as {last.outcome} with no text. Its answer before that:", earlier
    return f"The last answer of {name}{ending}{':' if last.text else ' was empty.'}", last.text


async def _activity(service: Service, child: Child) -> tuple[str, str]:
    lines = [
        f"{said.role}: {' '.join(said.text[:_ENTRY_CHARS].split())}{'…' * (len(said.text) > _ENTRY_CHARS)}"
        for said in reversed(await service.children.transcript(child))
    ]
    standing = wording.standing(service.views.overview(child).standing)
    return f"What {wording.quote(child.name)} ({standing}) did, newest first:", "\n".join(lines)


async def _diff(service: Service, child: Child) -> tuple[str, str]:
    patch, name = (await service.checkouts.diff(child)).decode(errors="backslashreplace"), wording.quote(child.name)
    return f"The unmerged changes of {name}:" if patch else f"Subagent {name} has no changes to merge.", patch


_PARTS: dict[str, Callable[[Service, Child], Awaitable[tuple[str, str]]]] = {
    "answer": _answer,
    "activity": _activity,
    "diff": _diff,
}

TOOL = SubagentTool(
    name=tool_names.READ,
    description="Read a page of a subagent's last answer, recent activity or diff, without waking it.",
    arguments=_Arguments,
    output=record(name=TEXT, text=TEXT),
    offered_to=parents,
    run=_run,
    parallel=True,
    bulky=True,
    read_only=True,
    pulled=Pulled(run=_pull),
)
