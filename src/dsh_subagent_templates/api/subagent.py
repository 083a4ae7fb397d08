"""A child whose parent is Python code."""

import uuid
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

from pydantic import BaseModel

from ..core import wording
from ..core.changes import Merge, Undo
from ..core.children.child import Caller, Child
from ..core.errors import CallError
from ..core.life.states import Status
from ..core.messages.message import Kind
from .answers import Answer, T_co, from_attempts, from_report
from .runtime import Runtime


class Subagent(Generic[T_co]):
    """Made by `Subagents.spawn`."""

    def __init__(
        self, runtime: Runtime, child: Child, output: type[BaseModel] | None, parent: Caller, *, outdated: bool = False
    ) -> None:
        self._outdated = outdated
        self.name = child.name
        self.session_id = child.id
        """That of its latest attempt, as of the last call."""
        self._runtime = runtime
        self._service = runtime.service
        self._parent, self._caller = child.parent, parent
        self._output = output
        self._questions: dict[str, str] = {}
        """Those since it was last spoken to, by id."""

    async def status(self) -> Status:
        return await self._runtime.guard(self._status())

    async def result(self) -> Answer[T_co]:
        """Wait until it, its background jobs and its own children have nothing left to do, and give its latest answer.

        Giving up the wait does not stop the child.
        """
        return await self._runtime.guard(self._result())

    async def message(self, text: str) -> None:
        """It reaches a working child at its next step, and starts a new turn in an idle one."""
        await self._runtime.guard(self._message(text))

    async def interrupt(self) -> None:
        """Stop it, its jobs and all below it. It keeps its conversation, and `message` continues it."""
        await self._runtime.guard(self._interrupt())

    async def diff(self) -> str:
        """An isolated child's unmerged changes, as a patch for reading."""
        return await self._runtime.guard(self._diff())

    async def merge(self, *, commit: bool = False, branch: str | None = None, force: bool = False) -> Merge:
        """Apply an isolated child's changes to the working files, all or nothing. A conflict goes to its checkout.

        `commit` also commits just that work. `branch` commits it there, and leaves the working files alone.
        `force` runs no check, and merges work that failed its own or that began on another branch.
        """
        return await self._runtime.guard(self._merge(commit, branch, force))

    async def undo(self, *, force: bool = False) -> Undo:
        """Take back its last merge or discard, or else the removal of its checkout. The work waits again."""
        return await self._runtime.guard(self._undo(force))

    async def delete(self) -> tuple[str, ...]:
        """End it for good and free its name. Safe to repeat. Returns the branches that hold any unmerged work."""
        return await self._runtime.guard(self._delete())

    def _now(self) -> Child | None:
        views = self._service.views
        if (child := views.child(self.session_id)) and child.handed_to:
            self.session_id = (child := views.current(child)).id
        return child

    def _child(self) -> Child:
        child = self._now()
        if child is None or child.ended:
            raise CallError(f"Subagent {wording.quote(self.name)} was deleted.")
        return child

    def _with_work(self) -> Child:
        """The child, even a deleted one if `undo` has brought its checkout back."""
        child = self._now()
        return child if child and child.spec.isolation and child.spec.isolation.made else self._child()

    async def _result(self) -> Answer[Any]:
        service = self._service
        while True:
            waited = await service.mail.wait(self._parent, [self._child()])
            self._questions |= {m.id: str(m.body) for m in waited.messages if m.kind is Kind.QUESTION}
            await service.mail.acknowledge(waited.messages)
            if not service.views.is_busy(child := self._child()):
                break
        last = service.views.last_answer(child)
        answer = from_report(last, self._output) if last else Answer(outcome="interrupted", cause_code="interrupted")
        if answer.changes is None:  # a report cannot wait long for Git, but a program can
            with suppress(CallError):
                waiting = await service.checkouts.waiting(child)
                answer = replace(answer, changes=waiting.changes, changes_problem=None, ignored=waiting.ignored)
        questions, attempts = tuple(self._questions.values()), from_attempts(service.views.overview(child).attempts)
        return replace(answer, questions=questions, attempts=attempts, outdated=self._outdated, _subagent=self)

    async def _status(self) -> Status:
        child = self._now()
        return child.status if child else "ended"

    async def _message(self, text: str) -> None:
        earlier = self._service.views.unread_from(child := self._child())
        await self._service.mail.send(child, text, key=str(uuid.uuid4()))
        self._questions = {}
        await self._service.mail.acknowledge(earlier)

    async def _interrupt(self) -> None:
        await self._service.children.interrupt(self._child())

    async def _diff(self) -> str:
        return (await self._service.checkouts.diff(self._with_work())).decode(errors="backslashreplace")

    async def _merge(self, commit: bool, branch: str | None, force: bool) -> Merge:
        return await self._service.checkouts.merge(
            self._with_work(), self._caller, key=str(uuid.uuid4()), commit=commit, branch=branch, force=force
        )

    async def _undo(self, force: bool) -> Undo:
        child = self._now() or self._child()
        return await self._service.checkouts.undo(child, self._caller, force=force)

    async def _delete(self) -> tuple[str, ...]:
        # By now the name may be another child's.
        if await self._status() != "ended":
            child = self._child()
            deletion = await self._service.children.delete(self._parent, [self.name], key=str(uuid.uuid4()))
            for refusal in deletion.refused.values():
                raise CallError(refusal)
            await self._service.mail.acknowledge(self._service.views.unread_from(child))
        deleted = self._now()
        return deleted.spec.isolation.branches if deleted and deleted.spec.isolation else ()
