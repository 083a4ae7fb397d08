"""Looks children up for a caller. Archiving can happen without us, so DSH is asked first."""

from dataclasses import dataclass

from ...core.children.child import Child
from ...core.log import transcript
from ...core.log.transcript import Utterance
from ...host.client import Host
from ...store import Store
from ..reconciler.scheduler import Scheduler
from ..reconciler.sessions import Sessions


@dataclass
class Finding:
    _host: Host
    _store: Store
    _sessions: Sessions
    _scheduler: Scheduler

    async def children(self, parent: str, newest: int = -1) -> list[Child]:
        """Those not deleted, oldest first."""
        children = self._store.children.of(parent, newest)
        # The host tells us when a session that is open here is archived.
        closed = [child for child in children if child.id not in self._sessions.open]
        return self._store.children.of(parent, newest) if await self._scheduler.survey(closed) else children

    async def named(self, parent: str, name: str) -> Child | None:
        if child := self._store.children.named(parent, name):
            await self._scheduler.survey([child])
        return self._store.children.named(parent, name)

    async def transcript(self, child: Child) -> list[Utterance]:
        """The child's own conversation, read without waking it."""
        if not (self._store.cursors.has(child.id) or child.id in self._sessions.open):
            return []
        return list(transcript.transcript(await self._host.peek(child.id, transcript.FIELDS)))
