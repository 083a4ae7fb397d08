"""Runs a template's `verify` while the child's turn is held open.

So the child counts as working, and whatever stops the turn also stops the check. The result is stored with the
task, and is judged when the log shows that turn's end.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checkouts import Verdict, verify
from ...core.errors import CallError
from ...core.life import states
from ...core.life.task import Check
from ...core.limits import VERIFY_SECONDS
from ...core.wording import work_wording
from ...host.protocol import SessionId, Verification, Wrapping
from ...sandbox import environment
from ...store import Store
from ..ledger import Ledger
from ..reconciler.sessions import Sessions
from ..resources.surroundings import Surroundings


@dataclass
class Checks:
    _store: Store
    _ledger: Ledger
    _sessions: Sessions
    _surroundings: Surroundings

    async def run(self, wanted: Verification) -> None:
        child = self._store.children.get(wanted.id)
        if child is None or child.deleted:
            return
        if self._store.children.any_below(child.id, states.BUSY):
            await self._note(child.id, put_off=True)
        elif await self._note(child.id, running=True):
            # The child wrote what the command runs, so it gets no more than DSH gives the child's own commands.
            env, seconds = environment(like_shell=True), child.spec.template.verify_seconds or VERIFY_SECONDS
            result = await verify(wanted.command, Path(child.spec.cwd), env, seconds)
            if result.passed and (package := await self._surroundings.frozen_install(child)):
                result = Verdict(False, work_wording.frozen_install(package))
            await self._note(child.id, passed=result.passed, ending=result.ending, output=result.output)

    async def wrapping(self, session: SessionId) -> Wrapping:
        """How to run a child's next command, which may be its check."""
        if (child := self._store.children.get(session.id)) is None or child.deleted:
            raise CallError("This subagent has been deleted.")
        return await self._surroundings.wrapping(child)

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
