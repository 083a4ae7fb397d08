"""What only the passing of time brings about: a spent time budget, a stall, and the end of the wait for jobs."""

from dataclasses import dataclass

from ...core import wording
from ...core.children.child import Child
from ...core.config.models import Config
from ...core.life.causes import Cause
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...core.life.timeline import Mark
from ...core.messages.message import Kind
from ...host.session_protocol import Page
from ...store import Store
from ..ledger import Ledger
from ..ledger.budgets import Budgets
from ..processes import Clock
from ..resources.settings import Settings

_RECOVERY_SECONDS = 5
"""How often a stalled child is looked at, since streamed text sends no hint."""


@dataclass
class Timers:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _budgets: Budgets
    _clock: Clock

    async def act(self, session: str, page: Page | None) -> float | None:
        """Act on what is due. Returns the seconds until the next thing is."""
        left = self._budgets.seconds_left(session)
        if left is not None and left <= 0:
            await self._budgets.enforce(session)
            return None
        child, other = self._store.children.get(session), None
        if child and page and child.state is SessionState.WORKING and page.running:
            other = await self._watch_progress(child, page)
        elif child and page and child.state is SessionState.AWAITING_JOBS:
            other = await self._wait_for_jobs(child, page)
        return min(filter(None, (left, other)), default=None)

    async def _wait_for_jobs(self, child: Child, page: Page) -> float | None:
        # With stalls turned off there must still be an end, since a job can be a server.
        limit = self._settings.config.stall_seconds or Config().stall_seconds
        if page.quiet < limit:
            return limit - page.quiet
        async with self._ledger.write(durable=False) as writing:
            writing.apply(child.id, Trigger.WAITED_OUT)
        return None

    async def _watch_progress(self, child: Child, page: Page) -> float | None:
        store, limit = self._store, self._settings.config.stall_seconds
        if not (limit and (turn := store.cursors.fold(child.id).turn)):
            return None
        task = store.tasks.current(child.id)
        check = task.check_after(turn.number, turn.steps)
        held_up = turn.waits or task.wait_in(turn.number) or (check and check.running)
        waits = held_up or (page.calls and store.children.busy_branches(child.id))
        # The end of a wait for a provider is progress, though the log does not show it.
        quiet = min(page.quiet, abs(self._clock.wall() - task.wait.until)) if task.wait else page.quiet
        stalled = quiet >= limit and not waits
        if stalled != (task.stalled_turn == turn.number):
            await self._mark(child, turn.number, stalled)
        if stalled and child.spec.unwatched and quiet >= 2 * limit:
            async with self._ledger.write() as writing:
                writing.stop(child.id, Stop("failed", Cause("stalled", {"seconds": f"{2 * limit:g}"}), cut=True))
        if stalled:
            return min(limit, _RECOVERY_SECONDS)
        return limit if waits else limit - quiet

    async def _mark(self, child: Child, turn: int, stalled: bool) -> None:
        store, seconds = self._store, self._settings.config.stall_seconds
        async with self._ledger.write() as writing:
            fold, task, now = store.cursors.fold(child.id), store.tasks.current(child.id), writing.now
            if not (fold.turn and fold.turn.number == turn):
                return
            task.stalled_turn = turn if stalled else None
            store.tasks.put(child.id, task)
            store.marks.add(child.id, Mark("paused", now - seconds, "stalled") if stalled else Mark("resumed", now))
            writing.announce(child.id)
            if stalled:
                writing.send_up(
                    child, f"{child.id}/turn-{turn}/stall", Kind.STALL, wording.stalled(seconds, fold.activity)
                )
