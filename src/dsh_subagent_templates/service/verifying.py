"""Runs a template's `verify` while the child's turn is held open.

So the child counts as working, and whatever stops the turn also stops the check. The verdict is stored with the
turn, and is acted on when the log shows that turn's end.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..checkouts import verify
from ..core.children import lifecycle
from ..core.delivery.check import Check
from ..core.limits import VERIFY_SECONDS
from ..host.protocol import Verification
from .engine import Engine
from .reconciler.feed import Change

# The child wrote what the command runs, so it gets no more than DSH gives the child's own commands.
_WITHHELD = re.compile("KEY|PASSWORD|SECRET|TOKEN|^DSH_", re.IGNORECASE)


@dataclass
class Verifying:
    _engine: Engine

    async def run(self, wanted: Verification) -> None:
        children = self._engine.store.children
        child = children.get(wanted.id)
        if child is None or child.deleted:
            return
        if children.any_below(child.id, lifecycle.BUSY):
            await self._note(child.id, put_off=True)
        elif await self._note(child.id, running=True):
            env = {name: value for name, value in os.environ.items() if not _WITHHELD.search(name)}
            seconds = child.spec.template.verify_seconds or VERIFY_SECONDS
            verdict = await verify(wanted.command, Path(child.spec.cwd), env, seconds)
            await self._note(child.id, passed=verdict.passed, ending=verdict.ending, output=verdict.output)

    async def _note(self, session: str, **fields: object) -> bool:
        """False if the turn is over, or has done nothing."""
        engine = self._engine
        async with engine.sessions.current(session), engine.ledger.write():
            cursor = engine.store.cursors.get(session)
            if not (cursor and (turn := cursor.fold.turn) and turn.steps):
                return False
            turn.check = Check.model_validate({"step": turn.steps, **fields})
            if turn.check.running:
                cursor.fold.activity = "verify"
            engine.store.cursors.put(session, cursor)
            engine.ledger.announce(Change("log", session))
        return True
