"""How a parent waits for messages. A session then acknowledges them by its log, and a mailbox by a call."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from ..core.children import lifecycle
from ..core.children.child import Child
from ..core.delivery import wording
from ..core.delivery.messages import Kind, Message, State
from ..core.errors import CallError
from . import commit_points
from .engine import Engine
from .reconciler.feed import Change
from .views import Views

T = TypeVar("T")
Mode = Literal["all", "any"]


@dataclass(frozen=True)
class Waited:
    messages: list[Message]
    """Oldest first. They are the parent's until it acknowledges them or its call is lost."""
    busy: set[str]
    """The children, of those waited for, that still have work in or below them."""
    following: set[str]
    """Those with a message that is on its way by the ordinary channel."""


@dataclass
class Parents:
    _engine: Engine
    _views: Views

    async def first_message(self, child: Child, key: str) -> Message:
        """A foreground child's first result, or the news that it has stalled. If this is cancelled, that is sent."""
        store = self._engine.store

        def look() -> Message | None:
            if held := store.outbox.held_for(child.parent, key):
                return held[0]
            now = store.children.get(child.id)
            if now is None or now.deleted:
                raise CallError(f"Subagent {wording.quote(child.name)} was deleted before it finished.")
            if now.ended:
                raise CallError(wording.has_ended(child.name))
            return None

        while (message := await self._patiently(look, {child.id})) is None:
            await self._give_up_on_queue(child)
        commit_points.reached("result-returned", child.parent)
        return message

    async def wait(
        self, parent: str, children: Sequence[Child], mode: Mode, seconds: float | None, key: str | None, most: int
    ) -> Waited:
        """A session's call passes its `key`, under which at most `most` messages are held for it."""
        engine, ids = self._engine, {child.id for child in children}
        with engine.sessions.reserving(parent, ids):
            if not (key and engine.store.outbox.held_for(parent, key)):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        while not await self._patiently(lambda: self._is_over(parent, ids, mode), ids):
                            # A stall is told only once, and a model that waits after that must not wait for ever.
                            if key and seconds is None and self._is_stuck(parent, ids):
                                break
                if key:
                    await self._hold(parent, ids, key, most)
            waiting = self._mail(parent, ids)
            mine = [m for m in waiting if key is None or (m.state is State.HELD and m.call_key == key)]
            if key and mine:
                commit_points.reached("wait-returned", parent)
            return Waited(mine, self._busy(parent, ids), {m.sender for m in waiting if m not in mine})

    async def acknowledge(self, messages: Iterable[Message]) -> None:
        if messages := list(messages):
            async with self._engine.ledger.write(durable=False):
                self._engine.ledger.settle(messages, State.SEEN)

    async def unacknowledge(self, messages: Iterable[Message]) -> None:
        async with self._engine.ledger.write():
            for message in messages:
                self._engine.store.outbox.restore(message)
                self._engine.ledger.announce(Change("message", message.recipient, message=message))

    async def _patiently(self, look: Callable[[], T | None], ids: set[str]) -> T | None:
        """The first true value of `look`, or None after `stallSeconds`."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._engine.settings.config.stall_seconds or None):
                return await self._engine.feed.until(look, lambda change: _concerns(change, ids))
        return None

    def _is_stuck(self, parent: str, ids: set[str]) -> bool:
        """Whether all work in and below these children has stalled or, if they are queued, all that is ahead."""
        store = self._engine.store
        at_work = [c for c in store.children.unfinished_below(parent) if c.state in lifecycle.BUSY & lifecycle.RUNNING]
        theirs = [child for child in at_work if not ids.isdisjoint((child.id, *child.ancestors))]
        turns = [store.cursors.fold(child.id).turn for child in theirs or at_work]
        return bool(turns) and all(turn and turn.stalled for turn in turns)

    async def _give_up_on_queue(self, child: Child) -> None:
        engine = self._engine
        now = engine.store.children.get(child.id)
        if now and now.status == "queued" and self._is_stuck(child.parent, {child.id}):
            async with engine.ledger.write():
                text = wording.QUEUED_BEHIND_STALLED
                engine.ledger.post(
                    Message(f"{child.id}/stall", Kind.STALL, child.id, child.parent, child.name, text, engine.now())
                )

    def _is_over(self, parent: str, ids: set[str], mode: Mode) -> bool:
        busy = self._busy(parent, ids)
        if not busy or (mode == "any" and busy != ids):
            return True
        if len(ids) == 1:
            return any(m.kind is not Kind.RESULT and m.state is not State.HELD for m in self._mail(parent, ids))
        return not ids.isdisjoint(self._engine.store.outbox.senders(parent, Kind.QUESTION, Kind.STALL))

    def _busy(self, parent: str, ids: set[str]) -> set[str]:
        if len(ids) != 1:
            return ids & self._engine.store.children.busy_branches(parent)
        # A program may have a thousand of these waits open, so each must look at its own child alone.
        child = self._views.child(min(ids))
        return ids if child and self._views.is_busy(child) else set()

    def _mail(self, parent: str, ids: set[str]) -> list[Message]:
        outbox = self._engine.store.outbox
        if len(ids) == 1:
            return outbox.undelivered_from(min(ids), parent)
        return [message for message in outbox.undelivered(parent) if message.sender in ids]

    async def _hold(self, parent: str, ids: set[str], key: str, most: int) -> None:
        # Only the log can tell whether a pending message was sent just before the wait began.
        async with self._engine.sessions.current(parent), self._engine.ledger.write():
            behind: set[str] = set()
            for message in self._mail(parent, ids):
                if message.state is State.PENDING and message.sender not in behind and most > 0:
                    self._engine.store.outbox.update(replace(message, state=State.HELD, call_key=key, reason=None))
                    most -= 1
                else:
                    behind.add(message.sender)  # a later one must not overtake it


def _concerns(change: Change, children: set[str]) -> bool:
    if change.child:
        return change.child.id in children or not children.isdisjoint(change.child.ancestors)
    return change.kind == "other" or (change.message is not None and change.message.sender in children)
