"""Interrupts and deletes. Each is one transaction for a whole tree, and then a wait for the reconciler."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core import wording
from ...core.children.child import Child
from ...core.children.isolation import Isolation
from ...core.errors import CallError, HostError
from ...core.life import states
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...host.rpc import log_failure
from ...store import Store
from .. import commit_points
from ..ledger import Ledger
from ..reconciler.provisioning import Provisioning
from ..reconciler.sessions import Sessions

_PATIENCE_SECONDS = 30
_STILL_REMOVING = "A checkout is still being removed. Unmerged work will be on a Git branch under subagents/."


@dataclass
class Deletion:
    deleted: list[str] = field(default_factory=list)
    not_found: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """Names, with the reason."""
    interrupted: list[str] = field(default_factory=list)
    """Descendants of the deleted ones."""
    checkouts: dict[str, Isolation] = field(default_factory=dict)
    """By name, for those that were isolated."""


@dataclass
class Stopping:
    _store: Store
    _ledger: Ledger
    _sessions: Sessions
    _provisioning: Provisioning

    async def interrupt(self, child: Child) -> list[Child]:
        """Returns, once the child and all below it have stopped, the descendants that this reached."""
        if child.state in states.RUNNING:
            await self._take_hold(child)
        async with self._ledger.write() as writing:
            child = self._store.children.current(child.id) or child
            writing.keep_stopped(child.id, itself=True)
            reached = writing.stop(child.id, Stop())
        await self._until_carried_out(child.id)
        return reached

    async def stop_all(self, session: str) -> None:
        """A person stops all below the session. Nothing wakes the session, and it starts nothing, until they speak."""
        async with self._ledger.write() as writing:
            writing.keep_stopped(session, itself=False)
            writing.apply(session, Trigger.MUTED)
            if self._store.tasks.current(session).put_off:
                writing.stop(session, Stop(cut=True))  # it only waits for them, and would be asked for its answer
            else:
                writing.stop_below(session, Stop())
        await self._until_carried_out(session)

    async def pause(self, top: str, sessions: Sequence[str]) -> None:
        """Stop these, and all below them, until their run is taken up again or they are ordered again."""
        async with self._ledger.write() as writing:
            for session in sessions:
                child = self._store.children.current(session)
                writing.stop(child.id if child else session, Stop(pauses=True), Stop(pauses=True))
        await self._until_carried_out(top)

    async def delete(self, parent: str, names: Sequence[str], *, key: str) -> Deletion:
        """The same `key` has its effect once."""
        outcome = Deletion()
        children = self._store.children
        already = children.deleted_by(parent, key)
        if "*" in names:
            everyone = [child.name for child in children.of(parent)]
            names = [*everyone, *(name for name in names if name != "*")]
        doomed = []
        for name in dict.fromkeys(names):
            if child := children.named(parent, name):
                try:
                    await self._collect(child)
                    doomed.append(child)
                except CallError as refusal:
                    outcome.refused[name] = str(refusal)
            elif all(child.name != name for child in already):
                outcome.not_found.append(name)
        async with self._ledger.write() as writing:
            for child in (children.current(it.id) or it for it in doomed):
                outcome.interrupted += [below.name for below in writing.stop_below(child.id, Stop())]
                children.free_name(child.id, key)
                writing.apply(child.id, Trigger.DELETE)
        commit_points.reached("delete-recorded", parent)
        outcome.deleted = [child.name for child in (*already, *doomed)]
        # The reconciler goes on trying after this wait.
        with contextlib.suppress(CallError):
            await self.until_quiet(parent)
        for child in children.deleted_by(parent, key):
            if isolation := child.spec.isolation:
                unfinished = {"left": _STILL_REMOVING} if child.state is SessionState.DELETING else {}
                outcome.checkouts[child.name] = isolation.model_copy(update=unfinished)
        return outcome

    async def until_quiet(self, session: str) -> None:
        """Until every stop and delete in and below this session has been carried out."""
        store = self._store

        def is_quiet() -> bool:
            below = store.children.any_below(session, (SessionState.STOPPING, SessionState.DELETING))
            return not below and store.lives.get(session).state is not SessionState.STOPPING

        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._ledger.feed.until(is_quiet)
        except TimeoutError:
            raise CallError(
                "The stop is on record and no new request can start, but DSH has not confirmed it.",
                code="unconfirmed",
            ) from None

    async def _until_carried_out(self, session: str) -> None:
        commit_points.reached("stop-recorded", session)
        await self.until_quiet(session)

    async def _take_hold(self, child: Child) -> None:
        """Take the session's lock by opening it, or refuse."""
        if child.state not in states.RUNNING and not self._store.cursors.has(child.id):
            return
        # A session that cannot be opened at all is not running anywhere, and must still be deletable.
        with contextlib.suppress(HostError):
            if await self._provisioning.reopen(child) == "elsewhere":
                raise CallError(
                    f"Subagent {wording.quote(child.name)} is open in another DSH process. "
                    "Stop it there, or close that process, and try again.",
                    code="elsewhere",
                )

    async def _collect(self, child: Child) -> None:
        """Before a delete: a result that the child has already finished is still owed."""
        await self._take_hold(child)
        try:
            await self._sessions.catch_up(child.id)
        except Exception as error:  # deleting is the way out of any trouble, so it must work
            log_failure(f"the end of {child.id} could not be read", error)
