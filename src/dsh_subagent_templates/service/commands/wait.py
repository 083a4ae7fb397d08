"""How a parent waits for messages. A session then acknowledges them by its log, and a mailbox by a call."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from ...core import wording
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.life import states
from ...core.life.causes import Cause
from ...core.life.reports import Report
from ...core.messages import room
from ...core.messages.message import Kind, Message, State
from ...store import Store
from .. import commit_points
from ..ledger import Ledger, Update
from ..reconciler.sessions import Sessions
from ..resources.settings import Settings
from ..views import Views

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
class Waiting:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _sessions: Sessions
    _views: Views

    async def first_message(self, child: Child, key: str) -> Message:
        """A foreground child's first result, or the news that it has stalled. If this is cancelled, that is sent.

        After Stop all it is a message with no id, which says so and is never sent.
        """
        store, sessions = self._store, self._views.current(child).attempt_ids

        def look() -> Message | None:
            if held := store.outbox.held_for(child.parent, key):
                return held[0]
            now = store.children.current(child.id)
            if now is None or now.deleted:
                raise CallError(f"Subagent {wording.quote(child.name)} was deleted before it finished.")
            if now.ended:
                raise CallError(wording.has_ended(child.name))
            if now.state not in states.BUSY and store.lives.get(child.parent).muted:
                stopped = Report(outcome="interrupted", cause=Cause("stop-all"))
                return Message("", Kind.RESULT, child.id, child.parent, child.name, stopped, 0)
            return None

        while (message := await self._patiently(look, sessions, child.parent)) is None:
            await self._give_up_on_queue(child)
        commit_points.reached("result-returned", child.parent)
        return message

    async def wait(
        self,
        parent: str,
        children: Sequence[Child],
        mode: Mode = "all",
        *,
        seconds: float | None = None,
        key: str | None = None,
        available: int = 0,
    ) -> Waited:
        """Until all or any of these have ended their task, or one asks or stalls.

        A session passes the `key` of its call, and the bytes that are `available` for the result.
        """
        current = self._views.current
        sessions = {id_ for child in children for id_ in current(child).attempt_ids}

        def ids() -> set[str]:
            return {current(child).id for child in children}

        with self._sessions.reserving(parent, sessions):
            if not (key and self._store.outbox.held_for(parent, key)):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        while not await self._patiently(lambda: self._is_over(parent, ids(), mode), sessions):
                            # A stall is told only once, and a model that waits after that must not wait for ever.
                            if key and seconds is None and self._is_stuck(parent, ids()):
                                break
                if key:
                    await self._hold(parent, sessions, key, available // room.LEAST_SHARE)
            waiting = self._mail(parent, ids())
            mine = [m for m in waiting if key is None or (m.state is State.HELD and m.call_key == key)]
            if key and mine:
                commit_points.reached("wait-returned", parent)
            busy, following = self._busy(parent, ids()), {m.sender for m in waiting if m not in mine}
            now = {child.id: current(child).id for child in children}
            return Waited(mine, {it for it in now if now[it] in busy}, {it for it in now if now[it] in following})

    async def acknowledge(self, messages: Iterable[Message]) -> None:
        """For a mailbox. A session does this by logging the messages."""
        if messages := list(messages):
            async with self._ledger.write(durable=False) as writing:
                writing.settle(messages, State.SEEN)

    async def unacknowledge(self, messages: Iterable[Message]) -> None:
        """For a mailbox that learns that these did not arrive after all."""
        async with self._ledger.write() as writing:
            for message in messages:
                self._store.outbox.restore(message)
                writing.updates.append(Update("message", message.recipient, message=message))

    async def _patiently(self, look: Callable[[], T | None], ids: set[str], parent: str | None = None) -> T | None:
        """The first true value of `look`, or None after `stallSeconds`. With `parent`, Stop all there matters too."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._settings.config.stall_seconds or None):
                return await self._ledger.feed.until(
                    look, lambda it: _concerns(it, ids) or (it.kind, it.session) == ("due", parent)
                )
        return None

    def _is_stuck(self, parent: str, ids: set[str]) -> bool:
        """Whether all work in and below these children has stalled or, if they are queued, all that is ahead."""
        at_work = [c for c in self._store.children.unfinished_below(parent) if c.state in states.BUSY & states.RUNNING]
        theirs = [child for child in at_work if not ids.isdisjoint((child.id, *child.ancestors))]
        return bool(at_work) and all(self._views.overview(child).stalled for child in theirs or at_work)

    async def _give_up_on_queue(self, child: Child) -> None:
        child = self._store.children.current(child.id) or child
        if child.status == "queued" and self._is_stuck(child.parent, {child.id}):
            async with self._ledger.write() as writing:
                writing.send_up(child, f"{child.id}/stall", Kind.STALL, wording.QUEUED_BEHIND_STALLED)

    def _is_over(self, parent: str, ids: set[str], mode: Mode) -> bool:
        busy = self._busy(parent, ids)
        if not busy or (mode == "any" and busy != ids):
            return True
        if len(ids) == 1:
            return any(m.kind is not Kind.RESULT and m.state is not State.HELD for m in self._mail(parent, ids))
        return not ids.isdisjoint(self._store.outbox.senders(parent, Kind.QUESTION, Kind.STALL))

    def _busy(self, parent: str, ids: set[str]) -> set[str]:
        if len(ids) != 1:
            return ids & self._store.children.busy_branches(parent)
        # A program may have a thousand of these waits open, so each must look at its own child alone.
        child = self._views.child(min(ids))
        return ids if child and self._views.is_busy(child) else set()

    def _mail(self, parent: str, ids: set[str]) -> list[Message]:
        outbox = self._store.outbox
        if len(ids) == 1:
            return outbox.undelivered_from(min(ids), parent)
        return [message for message in outbox.undelivered(parent) if message.sender in ids]

    async def _hold(self, parent: str, ids: set[str], key: str, most: int) -> None:
        # Only the log can tell whether a pending message was sent just before the wait began.
        async with self._sessions.current(parent), self._ledger.write():
            behind: set[str] = set()
            for message in self._mail(parent, ids):
                if message.state is State.PENDING and message.sender not in behind and most > 0:
                    self._store.outbox.update(replace(message, state=State.HELD, call_key=key, reason=None))
                    most -= 1
                else:
                    behind.add(message.sender)  # a later one must not overtake it


def _concerns(update: Update, children: set[str]) -> bool:
    if update.child:
        return update.child.id in children or not children.isdisjoint(update.child.ancestors)
    return update.kind == "other" or (update.message is not None and update.message.sender in children)
