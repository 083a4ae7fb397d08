"""Runs a template's `verify` while the child's turn is held open.

So the child counts as working, and whatever stops the turn also stops the check. The result is stored with the
task, and is judged when the log shows that turn's end.
"""

from dataclasses import dataclass, replace
from typing import Any

from ...core.children.child import Child
from ...core.errors import CallError
from ...core.life import states
from ...core.life.acceptance import gives_up
from ...core.life.task import Check
from ...host.protocol import HiddenFiles, SessionId, Verification, Wrapping
from ...store import Store
from ..ledger import Ledger
from ..reconciler.sessions import Sessions
from ..resources.checker import Checker
from ..resources.surroundings import Surroundings

_NARROWEST_FIRST = ("read-only", "workspace-write", "danger-full-access")


@dataclass
class Checks:
    _store: Store
    _ledger: Ledger
    _sessions: Sessions
    _surroundings: Surroundings
    _checker: Checker

    async def run(self, wanted: Verification) -> None:
        child = self._store.children.get(wanted.id)
        if child is None or child.deleted:
            return
        if self._store.children.any_below(child.id, states.BUSY):
            await self._note(child.id, put_off=True)
        elif await self._note(child.id, running=True):
            turn = self._store.cursors.fold(child.id).turn
            found = await self._checker.of_work(_within(child, wanted), gave_up=bool(turn and gives_up(turn)))
            fields = {key: getattr(found, key) for key in ("ending", "output", "edited", "mendable")}
            await self._note(child.id, passed=found.state != "failed", **fields)

    async def wrapping(self, session: SessionId) -> Wrapping:
        """How to run a child's next command, which may be its check."""
        return await self._surroundings.wrapping(self._living(session))

    async def hidden_files(self, session: SessionId) -> HiddenFiles:
        return await self._surroundings.hidden_files(self._living(session))

    def _living(self, session: SessionId) -> Child:
        if (child := self._store.children.get(session.id)) is None or child.deleted:
            raise CallError("This subagent has been deleted.")
        return child

    async def _note(self, session: str, **fields: Any) -> bool:
        """False if the turn is over, has done nothing, or has only summed up at the end of its budget."""
        async with self._sessions.current(session), self._ledger.write() as writing:
            if not ((turn := self._store.cursors.fold(session).turn) and turn.steps) or turn.summed_up:
                return False
            task = self._store.tasks.current(session)
            task.check = Check(turn.number, turn.steps, **fields)
            self._store.tasks.put(session, task)
            writing.announce(session)
        return True


def _within(child: Child, wanted: Verification) -> Child:
    """The child with the narrower of its own rights and its session's."""
    sandbox = min(child.spec.rights.sandbox, wanted.sandbox, key=_NARROWEST_FIRST.index)
    rights = child.spec.rights.model_copy(update={"sandbox": sandbox})
    return replace(child, spec=child.spec.model_copy(update={"rights": rights}))
