"""What a parent does to the children that it has, and a child's question to its parent."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..backends import ContinuableProvider
from ..core.children import checks
from ..core.children.child import Child, ChildState
from ..core.delivery import wording
from ..core.delivery.messages import Kind, Message, State
from ..core.errors import CallError, HostError
from ..core.limits import QUEUED_PER_PARENT
from ..host.client import Host
from ..host.rpc import log_failure
from ..store import Store
from . import commit_points
from .delegation import Delegation
from .reconciler.feed import Feed
from .reconciler.ledger import Ledger
from .reconciler.scheduler import Delivery
from .reconciler.sessions import Exchange
from .settings import Settings

_CLOSE_SECONDS = 30


@dataclass
class Deletion:
    deleted: list[str] = field(default_factory=list)
    not_found: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """Names, with the reason."""
    interrupted: list[str] = field(default_factory=list)
    """Children of the deleted ones."""


@dataclass
class Management:
    """Each method takes a `key` where repeating it would do harm; the same key has its effect once."""

    _host: Host
    _store: Store
    _settings: Settings
    _ledger: Ledger
    _feed: Feed
    _exchange: Exchange
    _delivery: Delivery
    _delegation: Delegation

    async def children(self, parent: str, newest: int = -1) -> list[Child]:
        children = self._store.children.of(parent, newest)
        # The host tells us when a session that is open here is archived.
        if closed := [child for child in children if child.id not in self._exchange.live]:
            await self._delivery.survey(closed)
            return self._store.children.of(parent, newest)
        return children

    async def find(self, parent: str, name: str) -> Child | None:
        if child := self._store.children.named(parent, name):
            await self._delivery.survey([child])
        return self._store.children.named(parent, name)

    async def message(self, child: Child, text: str, *, key: str) -> None:
        checks.check_text("message", text)
        template = child.spec.template
        if template.outside and not isinstance(self._settings.registry.get(str(template.backend)), ContinuableProvider):
            raise CallError(
                f"Subagent {wording.quote(child.name)} runs on `{template.backend}`, which answers once and "
                "takes no follow-up. Start a new subagent with the whole task."
            )
        await self._post(Message(f"call-{key}", Kind.PROMPT, child.parent, child.id, child.name, text, time.time()))

    async def ask_parent(self, session: str, question: str, *, key: str) -> None:
        checks.check_text("question", question)
        child = self._store.children.get(session)
        if child is None or child.deleted:
            raise CallError("This session has no parent to ask.")
        if (parent := self._store.children.get(child.parent)) and parent.deleted:
            raise CallError("Your parent was deleted, so nobody would read this. Decide by yourself.")
        await self._post(
            Message(f"call-{key}", Kind.QUESTION, child.id, child.parent, child.name, question, time.time())
        )

    async def interrupt(self, child: Child) -> int:
        """Returns how many prompts it had not been sent yet, which are dropped."""
        if child.state not in (ChildState.IDLE, ChildState.QUEUED):
            await self._hold(child)
        store, exchange = self._store, self._exchange
        async with exchange.locks[child.id]:
            await exchange.catch_up(child.id)
            async with self._ledger.write():
                waiting = store.outbox.undelivered(child.id)
                unsent = [m for m in waiting if m.kind is Kind.PROMPT and m.state is State.PENDING]
                self._ledger.drop(unsent, "the child was interrupted before it got this")
                now = store.children.get(child.id)
                if now and now.state is ChildState.QUEUED and waiting == unsent:
                    self._ledger.move(now, ChildState.IDLE)
            await self._host.stop(child.id)
            await exchange.catch_up(child.id)
        return len(unsent)

    async def delete(self, parent: str, names: Sequence[str], *, key: str) -> Deletion:
        children, outcome = self._store.children, Deletion()
        already = children.deleted_by(parent, key)
        if "*" in names:
            everyone = [child.name for child in children.of(parent)]
            names = [*everyone, *(name for name in names if name != "*")]
        doomed = []
        for name in dict.fromkeys(names):
            if child := children.named(parent, name):
                try:
                    await self._release(child)
                    doomed.append(child)
                except CallError as refusal:
                    outcome.refused[name] = str(refusal)
            elif all(child.name != name for child in already):
                outcome.not_found.append(name)
        # All at once, or freeing one slot would start a queued child that is about to go too.
        async with self._ledger.write():
            for child in doomed:
                children.begin_deleting(child.id, key)
                self._ledger.move(child, ChildState.DELETING)
                self._ledger.drop(self._store.outbox.undelivered(child.id), "its recipient was deleted")
        commit_points.reached("delete-recorded", parent)
        for child in (*already, *doomed):
            outcome.deleted.append(child.name)
            outcome.interrupted += await self._interrupt_all_of(child)
        # The reconciler closes them, and goes on trying after this wait.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._feed.until(lambda: not children.ids_in(parent, ChildState.DELETING, 1))
        return outcome

    async def _post(self, message: Message) -> None:
        store = self._store
        async with self._ledger.write():
            if store.outbox.has(message.id):
                return
            if store.outbox.count_undelivered(message.recipient) >= QUEUED_PER_PARENT:
                raise CallError(f"{QUEUED_PER_PARENT:,} messages already wait for this recipient, which is the limit.")
            recipient = store.children.get(message.recipient)
            if message.kind is Kind.PROMPT and recipient and recipient.state is ChildState.IDLE:
                self._delegation.check_room(recipient.parent)
            self._ledger.post(message)
        commit_points.reached("message-recorded", message.recipient)

    async def _hold(self, child: Child) -> None:
        """Take the session's lock by opening it, or refuse."""
        if not self._store.cursors.has(child.id):
            return
        # A session that cannot be opened at all is not running anywhere, and must still be deletable.
        with contextlib.suppress(HostError):
            if await self._delivery.open(child) == "elsewhere":
                raise CallError(
                    f"Subagent {wording.quote(child.name)} is open in another DSH process. "
                    "Stop it there, or close that process, and try again."
                )

    async def _release(self, child: Child) -> None:
        """Before a delete: a result that the child has already finished is still owed."""
        await self._hold(child)
        try:
            async with self._exchange.locks[child.id]:
                await self._exchange.catch_up(child.id)
        except Exception as error:  # deleting is the way out of any trouble, so it must work
            log_failure(f"the end of {child.id} could not be read", error)

    async def _interrupt_all_of(self, parent: Child) -> list[str]:
        names = []
        for state in (ChildState.QUEUED, ChildState.WORKING):
            for child in filter(None, map(self._store.children.get, self._store.children.ids_in(parent.id, state))):
                with contextlib.suppress(CallError):
                    await self.interrupt(child)
                    names.append(child.name)
        return names
