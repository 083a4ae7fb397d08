"""Runs the client's calls: each within its time, and with the children's messages added to its answer."""

import asyncio
import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core import tool_names, wording
from ..core.children.child import Child
from ..core.errors import CallError, SubagentError
from ..core.messages import room
from ..core.messages.message import Kind, Message
from ..host.protocol import ToolCall
from ..host.rpc import log_failure
from ..service.facade import Mode, Order, Service, Waited
from ..tools.tool import SubagentTool
from .handover import Handover, RequestId
from .parent import LazyParent, Parent

_NOTE_BYTES = 2000
_FRAME_BYTES = 200
"""Room for an answer's blank lines, and for the line that says that more messages wait."""
_WORDING_SECONDS = 0.5
"""A wait leaves this much of the call's time."""


@dataclass(eq=False)
class _Call:
    """The `Pull` that a tool is given."""

    name: str
    room: int
    waits_until: float
    earlier: list["_Call"]
    """The calls that were open when this call came."""
    parent: Parent | None = None
    awaited: set[str] | None = None
    """The children that the call waits for. None until it starts to wait."""
    named: Sequence[Child] = ()
    """The awaited children, if the client named them. It gets their results even if another chat has had them."""
    overtaken: bool = False
    """A later call waits for the same child. The client may have given this call up, so it takes no message."""

    async def start(self, order: Order) -> tuple[Child, bool]:
        assert self.parent
        return await self.parent.start(order)

    async def wait(
        self, children: Sequence[Child], mode: Mode = "all", seconds: float | None = None, *, named: bool = True
    ) -> Waited:
        assert self.parent
        self.named = children if named else ()
        self.awaited = {id_ for child in children for id_ in self.parent.service.views.current(child).attempt_ids}
        for other in self.earlier:
            other.overtaken |= not self.awaited.isdisjoint(other.awaited or ())
        left = max(self.waits_until - asyncio.get_running_loop().time(), 0)
        seconds = left if seconds is None else min(seconds, left)
        return await self.parent.service.mail.wait(self.parent.caller.id, children, mode, seconds=seconds)


@dataclass
class Calls:
    _host: LazyParent
    _handover: Handover
    _seconds: float
    _open: list[_Call] = field(default_factory=list)
    _unfinished: set[asyncio.Task[str]] = field(default_factory=set)
    """The work of calls that are over. A start or a merge is not dropped halfway."""
    _notes: list[str] = field(default_factory=list)
    """How unfinished work ended, to be added to a later answer."""

    async def answer(self, request: RequestId, size: int, name: str, tool: SubagentTool[Any], arguments: object) -> str:
        """Runs a tool and answers in at most `size` bytes. Raises `SubagentError` with the text for the model."""
        call = _Call(name, size, asyncio.get_running_loop().time() + self._seconds - _WORDING_SECONDS, [*self._open])
        work = asyncio.create_task(self._work(call, tool, json.dumps(arguments), set(self._unfinished)))
        self._open.append(call)
        try:
            await asyncio.wait([work], timeout=self._seconds)
        except asyncio.CancelledError:
            self._leave(call, work, drop=tool.read_only)
            raise
        finally:
            self._open.remove(call)
            call.earlier = []
        if work.done():
            return self._with_mail(request, call, work.result())
        self._leave(call, work, drop=tool.read_only)
        why = "DSH is still starting" if self._host.started is None else "It takes longer than one call may"
        if tool.read_only or call.awaited is not None:
            return f"{why}. Call {name} again."
        return f"{why}. This call goes on, so do not repeat it: {tool_names.WAIT} will say how it ended."

    async def close(self) -> None:
        for work in self._unfinished:
            work.cancel()
        await asyncio.gather(*self._unfinished, return_exceptions=True)

    async def _work(self, call: _Call, tool: SubagentTool[Any], arguments: str, before: set[asyncio.Task[str]]) -> str:
        parent = await self._host.parent()
        if before:
            await asyncio.wait(before)  # or a wait would miss a child that is about to start
        await asyncio.shield(self._handover.settle())
        call.parent = parent
        tool_call = ToolCall(key=str(uuid.uuid4()), action=tool.name, arguments=arguments, caller=parent.caller)
        try:
            return await parent.runtime.guard(tool.pull(parent.service, tool_call, call))
        except SubagentError:
            raise
        except Exception as error:
            log_failure(f"{tool.name} failed", error)
            raise CallError(f"The call failed with {type(error).__name__}; the server's log has the place.") from None

    def _leave(self, call: _Call, work: asyncio.Task[str], *, drop: bool) -> None:
        call.waits_until = 0
        if drop or call.awaited is not None:
            work.cancel()
        else:
            self._unfinished.add(work)
            work.add_done_callback(lambda _: self._note(call, work))

    def _note(self, call: _Call, work: asyncio.Task[str]) -> None:
        self._unfinished.discard(work)
        if not work.cancelled() and (said := work.exception() or work.result()):
            ending = "failed" if work.exception() else "has ended"
            self._notes.append(room.clip(f"Your earlier call of {call.name} {ending}: {said}", _NOTE_BYTES))

    def _with_mail(self, request: RequestId, call: _Call, text: str) -> str:
        """Adds the unread messages to an answer. It never awaits, so no other call can take the same message."""
        assert call.parent
        service, mine = call.parent.service, call.awaited or set()
        theirs = {id_ for other in self._open if not other.overtaken for id_ in other.awaited or ()}
        unread = self._handover.unclaimed(service.views.unread_by(call.parent.caller.id))
        mail = [] if call.overtaken else [message for message in unread if message.sender not in theirs]
        mail = sorted([*mail, *_repeats(service, call.named, mail)], key=lambda message: message.sender not in mine)
        notes = []
        left = call.room - _FRAME_BYTES - len(text.encode())
        while self._notes and not call.overtaken and left > call.room // 2:
            notes.append(self._notes.pop(0))
            left -= len(notes[-1].encode())
        # Beside a long answer, messages would be cut needlessly. But a wait that brings none would be repeated.
        fits = left > call.room // 2 or bool(mine)
        fitted = service.mail.fit_within(mail, max(left, room.LEAST_SHARE)) if fits else []
        self._handover.claim(request, [message for message in mail[: len(fitted)] if message.id])
        results = [wording.render(message) for message in fitted]
        parts = [*notes, *results, text] if mine else [*notes, text, *results]
        if untold := [message.name for message in mail[len(fitted) :] if not message.id]:
            parts.append(f"No room for {wording.quote_some(untold)}: name those in another {tool_names.WAIT}.")
        if more := len(mail) - len(fitted) - len(untold):
            parts.append(f"{more:,} more result(s) or message(s) are ready: call {tool_names.WAIT}.")
        return "\n\n".join(filter(None, parts)) or "The results went to another call of yours."


def _repeats(service: Service, named: Sequence[Child], mail: Sequence[Message]) -> list[Message]:
    """The last result of each named child that is done and has none in `mail`. These have no id to acknowledge."""
    told = {message.sender for message in mail if message.kind is Kind.RESULT}
    now = filter(None, (service.views.child(child.id) for child in map(service.views.current, named)))
    return [
        Message("", Kind.RESULT, child.id, child.parent, child.name, last, 0)
        for child in now
        if child.id not in told and not child.deleted and not service.views.is_busy(child)
        if (last := service.views.last_answer(child))
    ]
