"""A child whose parent is Python code."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Any, Generic

from pydantic import BaseModel

from ..core.children.child import Child, Status
from ..core.delivery import wording
from ..core.delivery.messages import Message
from ..core.delivery.reports import Report
from ..core.errors import CallError
from .answers import Answer, T_co, from_report
from .runtime import Runtime


@dataclass
class Mail:
    """What a child has sent since it was last spoken to."""

    report: Report | None = None
    questions: list[str] = field(default_factory=list)

    def receive(self, message: Message) -> None:
        if isinstance(message.body, Report):
            self.report = message.body
        else:
            self.questions.append(message.body)


class Subagent(Generic[T_co]):
    """Made by `Subagents.spawn`."""

    def __init__(self, runtime: Runtime, child: Child, mail: Mail, output: type[BaseModel] | None) -> None:
        self.name = child.name
        self.session_id = child.id
        self._runtime = runtime
        self._service = runtime.service
        self._parent = child.parent
        self._mail = mail
        self._output = output

    async def status(self) -> Status:
        return await self._runtime.guard(self._status())

    async def result(self) -> Answer[T_co]:
        """Wait until it and its own children have nothing left to do, and give its latest answer.

        Giving up the wait does not stop the child.
        """
        return await self._runtime.guard(self._service.feed.until(self._answer))

    async def message(self, text: str) -> None:
        """It reaches a working child at its next step, and starts a new turn in an idle one."""
        await self._runtime.guard(self._message(text))

    async def interrupt(self) -> None:
        """Stop its turn. It keeps its conversation, and `message` continues it."""
        await self._runtime.guard(self._interrupt())

    async def delete(self) -> None:
        """End it for good and free its name. Safe to repeat."""
        await self._runtime.guard(self._delete())

    def _child(self) -> Child:
        child = self._service.store.children.get(self.session_id)
        if child is None or child.ended:
            raise CallError(f"Subagent {wording.quote(self.name)} was deleted.")
        return child

    def _answer(self) -> Answer[Any] | None:
        service, mail = self._service, self._mail
        if self._child().status != "idle" or not service.delivery.is_settled(self.session_id):
            return None
        if any(message.sender == self.session_id for message in service.store.outbox.undelivered(self._parent)):
            return None
        answer = from_report(mail.report, self._output) if mail.report else Answer(outcome="interrupted")
        return replace(answer, questions=tuple(mail.questions))

    async def _status(self) -> Status:
        child = self._service.store.children.get(self.session_id)
        return child.status if child else "ended"

    async def _message(self, text: str) -> None:
        await self._service.management.message(self._child(), text, key=str(uuid.uuid4()))
        self._mail.report, self._mail.questions = None, []

    async def _interrupt(self) -> None:
        if (child := self._child()).status != "idle":
            self._mail.report = None  # of an earlier turn, so not the answer to what is cut short
            await self._service.management.interrupt(child)

    async def _delete(self) -> None:
        # By now the name may be another child's.
        if await self._status() != "ended":
            deletion = await self._service.management.delete(self._parent, [self.name], key=str(uuid.uuid4()))
            for refusal in deletion.refused.values():
                raise CallError(refusal)
