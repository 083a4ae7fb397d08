"""What a parent says to a child that it has, and a child's question to its parent."""

from dataclasses import dataclass

from ..backends import ContinuableProvider
from ..core.children import checks
from ..core.children.child import Child
from ..core.children.lifecycle import ChildState
from ..core.delivery import wording
from ..core.delivery.messages import Kind, Message
from ..core.errors import CallError
from ..core.limits import QUEUED_PER_PARENT
from . import commit_points
from .admission import check_may_work, check_room
from .engine import Engine
from .stopping import Stopping


@dataclass
class Messaging:
    _engine: Engine
    _stopping: Stopping

    async def send(self, child: Child, text: str, *, key: str, by_person: bool, planning: bool) -> None:
        engine, name = self._engine, wording.quote(child.name)
        checks.check_text("message", text)
        provider = engine.settings.registry.of(child.spec.template)
        if not isinstance(provider, ContinuableProvider):
            raise CallError(
                f"Subagent {name} runs on `{provider.name}`, which answers once and "
                "takes no follow-up. Start a new subagent with the whole task.",
                code="answers-once",
            )
        if planning and child.spec.rights.sandbox != "read-only":
            raise CallError(f"You are in plan mode, and subagent {name} can change files. Start a new one instead.")
        message = Message(f"call-{key}", Kind.PROMPT, child.parent, child.id, child.name, text, engine.now())
        while not await self._post_prompt(message, by_person=by_person):
            await self._stopping.until_quiet(child.id)
        commit_points.reached("message-recorded", child.id)

    async def ask_parent(self, session: str, question: str, *, key: str) -> None:
        engine, store = self._engine, self._engine.store
        checks.check_text("question", question)
        child = store.children.get(session)
        if child is None or child.deleted:
            raise CallError("This session has no parent to ask.")
        if (parent := store.children.get(child.parent)) and parent.deleted:
            raise CallError("Your parent was deleted, so nobody would read this. Decide by yourself.")
        message = Message(f"call-{key}", Kind.QUESTION, child.id, child.parent, child.name, question, engine.now())
        async with engine.ledger.write():
            if not store.outbox.has(message.id):
                self._check_backlog(message)
                engine.ledger.post(message)
        commit_points.reached("message-recorded", child.parent)

    async def _post_prompt(self, message: Message, *, by_person: bool) -> bool:
        """False while a stop is under way, which would cut the new task too."""
        engine = self._engine
        async with engine.ledger.write():
            child = engine.store.children.get(message.recipient)
            if engine.store.outbox.has(message.id):
                return True
            if child is None or child.ended:
                raise CallError(wording.has_ended(message.name), code="ended")
            if child.state is ChildState.STOPPING:
                return False
            self._check_backlog(message)
            check_may_work(engine, child.parent, by_person=by_person)
            if child.state not in (ChildState.QUEUED, ChildState.WORKING):
                check_room(engine, child.parent)
            engine.ledger.post(message)
        return True

    def _check_backlog(self, message: Message) -> None:
        outbox = self._engine.store.outbox
        if self._engine.scheduler.is_mailbox(message.recipient):
            # A program may leave its children's results unread for as long as it likes.
            waiting = len(outbox.undelivered_from(message.sender, message.recipient))
        else:
            waiting = outbox.count_undelivered(message.recipient)
        if waiting >= QUEUED_PER_PARENT:
            raise CallError(
                f"{QUEUED_PER_PARENT:,} messages already wait for this recipient, which is the limit.", code="backlog"
            )
