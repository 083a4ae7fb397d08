"""What only the passing of time brings about: a spent time budget, a stall, and the end of the wait for jobs."""

from dataclasses import dataclass

from ...core.children.child import Child
from ...core.children.lifecycle import ChildState, Trigger
from ...core.children.marks import Mark
from ...core.config.models import Config
from ...core.delivery import wording
from ...core.delivery.messages import Kind, Message
from ...host.session_protocol import Page
from ..parts import Parts
from .budgets import Budgets
from .feed import Change
from .ledger import Ledger

_RECOVERY_SECONDS = 5
"""How often a stalled child is looked at, since streamed text sends no hint."""


@dataclass
class Vigil:
    _parts: Parts
    _ledger: Ledger
    _budgets: Budgets

    async def keep(self, session: str, page: Page | None) -> float | None:
        """Act on what is due. Returns the seconds until the next thing is."""
        left = self._budgets.seconds_left(session)
        if left is not None and left <= 0:
            await self._budgets.enforce(session)
            return None
        child = self._parts.store.children.get(session)
        other = None
        if child and page and child.state is ChildState.WORKING and page.running:
            other = await self._watch_progress(child, page)
        elif child and page and child.state is ChildState.AWAITING_JOBS:
            other = await self._wait_for_jobs(child, page)
        return min(filter(None, (left, other)), default=None)

    async def _wait_for_jobs(self, child: Child, page: Page) -> float | None:
        # With stalls turned off there must still be an end, since a job can be a server.
        limit = self._parts.settings.config.stall_seconds or Config().stall_seconds
        if page.quiet < limit:
            return limit - page.quiet
        async with self._ledger.write(durable=False):
            self._ledger.apply(child.id, Trigger.WAITED_OUT)
        return None

    async def _watch_progress(self, child: Child, page: Page) -> float | None:
        store, limit = self._parts.store, self._parts.settings.config.stall_seconds
        turn = store.cursors.fold(child.id).turn
        if not (limit and turn):
            return None
        waits = (
            bool(turn.waits)
            or turn.last_check.running
            or (bool(page.calls) and bool(store.children.busy_branches(child.id)))
        )
        stalled = page.quiet >= limit and not waits
        if stalled != turn.stalled:
            await self._mark(child, turn.number, stalled)
        if stalled:
            return min(limit, _RECOVERY_SECONDS)
        return limit if waits else limit - page.quiet

    async def _mark(self, child: Child, turn: int, stalled: bool) -> None:
        store, ledger = self._parts.store, self._ledger
        async with ledger.write():
            cursor = store.cursors.get(child.id)
            if not (cursor and cursor.fold.turn and cursor.fold.turn.number == turn):
                return
            cursor.fold.turn.stalled = stalled
            store.cursors.put(child.id, cursor)
            ledger.announce(Change("log", child.id))
            now, seconds = self._parts.clock.wall(), self._parts.settings.config.stall_seconds
            store.marks.add(child.id, Mark("paused", now - seconds, "stalled") if stalled else Mark("resumed", now))
            if stalled:
                id_, text = f"{child.id}/turn-{turn}/stall", wording.stalled(seconds, cursor.fold.activity)
                ledger.post(Message(id_, Kind.STALL, child.id, child.parent, child.name, text, now))
