"""What a session is told along with its next request, and the end of one that goes round in circles."""

import uuid
from dataclasses import dataclass

from ...core import wording
from ...core.life import loops, states
from ...core.life.causes import Cause
from ...core.log.events import LAST_STEP_NOTE, LOOP_NOTE, NOTE_SOURCE
from ...host.protocol import InboxMessage, NextStep, Source, TextBlock
from ...store import Store
from ..ledger.budgets import Budgets
from ..views import Views
from .renewals import Renewals
from .waits import ProviderWaits


@dataclass
class Notes:
    _store: Store
    _budgets: Budgets
    _views: Views
    _renewals: Renewals
    _waits: ProviderWaits

    async def for_step(self, step: NextStep) -> list[InboxMessage]:
        session = step.id
        notes, child = [self._roster(session)], self._store.children.get(session)
        if about_files := await self._renewals.before_step(step):
            notes.append(_note("note-", "Its files", about_files))
        if self._loop(session) == "warn":
            notes.append(_note(LOOP_NOTE, "It repeats itself", wording.LOOP_WARNING))
        if child and not child.spec.outside and self._budgets.is_at_last_step(session):
            notes.append(_note(LAST_STEP_NOTE, "Its last step", wording.SUM_UP))
        return [note for note in notes if note]

    def endless_loop(self, session: str) -> Cause | None:
        """The cause to stop the session for, if it goes on in circles after its warning."""
        if self._loop(session) != "stop":
            return None
        return Cause("loop", {"count": str(loops.STOPPED_AT), "call": self._store.cursors.fold(session).activity or ""})

    def _loop(self, session: str) -> str | None:
        """A person's own session is theirs to watch."""
        fold = self._store.cursors.fold(session)
        if not fold.turn or len(fold.turn.rounds) < loops.WARNED_AT or not self._waits.covers(session):
            return None
        waits = bool(fold.jobs) or self._store.children.any_below(session, states.BUSY)
        return loops.judge(fold.turn.rounds, warned=fold.turn.warned, has_work_to_wait_for=waits)

    def _roster(self, session: str) -> InboxMessage | None:
        """After a compaction or a stop, the session is told once where its children and jobs stand."""
        store, life = self._store, self._store.lives.get(session)
        if not (life.untold or store.cursors.fold(session).compacted):
            return None
        children = [child for child in store.children.of(session) if not child.ended]
        if not (children or life.ended_jobs):
            return None
        # Those that matter most come first, since only so many are named.
        busy = store.children.busy_branches(session)
        children.sort(
            key=lambda child: (child.id in busy, child.state in states.HALTED, child.created_at), reverse=True
        )
        named = children[: wording.ROSTER_SHOWN]
        roster = [(child.name, wording.standing(self._views.overview(child).standing)) for child in named]
        text = wording.note(roster, len(children), life.ended_jobs, stopped=life.untold)
        return _note("note-", "Where its subagents stand", text)


def _note(prefix: str, summary: str, text: str) -> InboxMessage:
    source = Source(kind=NOTE_SOURCE, form="notice", summary=summary)
    return InboxMessage(id=f"{prefix}{uuid.uuid4()}", content=[TextBlock(text=text)], source=source)
