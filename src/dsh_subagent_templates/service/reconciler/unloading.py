"""Unloads idle children, each of which costs DSH memory and a file descriptor. A message loads one again."""

from collections.abc import Callable

from ...core.children.scope import may_escape
from ...core.errors import HostError
from ...core.life import states
from ...core.life.states import SessionState
from ...host.client import Host
from ...host.rpc import log_failure
from ...store import Store
from .sessions import Sessions
from .workers import Workers

KEPT = 16
"""So many of the latest stay loaded, since those are the likeliest to be spoken to."""
DELAY_SECONDS = 5
"""Unloading takes DSH's one thread, which a result that has just come needs first."""


class Unloading:
    def __init__(self, host: Host, store: Store, sessions: Sessions) -> None:
        self._host, self._store, self._sessions = host, store, sessions
        self._idle: dict[str, None] = {}
        """Oldest first."""
        self._spared: list[Callable[[str], bool]] = []
        self._sweeper = Workers(self._sweep)

    def spare(self, is_needed: Callable[[str], bool]) -> None:
        """Sessions for which this is true stay loaded."""
        self._spared.append(is_needed)

    def review(self, session: str) -> None:
        """After each round with a session."""
        self._idle.pop(session, None)
        if self._can_go(session):
            self._idle[session] = None
        if len(self._idle) > KEPT:
            self._sweeper.poke("of the oldest idle child", DELAY_SECONDS)

    async def close(self) -> None:
        await self._sweeper.close()

    async def _sweep(self, _: str) -> None:
        while len(self._idle) > KEPT:
            del self._idle[oldest := next(iter(self._idle))]
            async with self._sessions.locked(oldest):
                if self._can_go(oldest):
                    await self._unload(oldest)

    async def _unload(self, session: str) -> None:
        try:
            await self._host.unload(session, self._store.cursors.next_seq(session) or 0)
        except HostError as error:
            log_failure(f"{session} stays loaded", error)

    def _can_go(self, session: str) -> bool:
        store, open_ = self._store, self._sessions.open
        child = store.children.get(session) if session in open_ else None
        if child is None or child.state not in (SessionState.IDLE, *states.HALTED):
            return False
        return (
            (
                child.top in open_ or child.top in self._sessions.mailboxes
            )  # or no session of this process would load the child again
            and store.cursors.has(session)
            and not may_escape(child.spec.template)  # it may have arranged a later turn
            and not store.children.any_below(session, states.ACTIVE)
            and not any(is_needed(session) for is_needed in self._spared)
        )
