"""Interrupts and deletes. Each is one transaction for a whole tree, and then a wait for the reconciler."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.children import lifecycle
from ..core.children.accounts import Stop
from ..core.children.child import Child
from ..core.children.isolation import Isolation
from ..core.children.lifecycle import ChildState, Trigger
from ..core.delivery import wording
from ..core.errors import CallError, HostError
from ..host.rpc import log_failure
from . import commit_points, pausing
from .engine import Engine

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
    _engine: Engine

    async def interrupt(self, child: Child) -> list[Child]:
        """Returns the descendants that it reached."""
        if child.state in lifecycle.RUNNING:
            await self._take_hold(child)
        return await self._stop(child.id, itself=True)

    async def pause(self, top: str, sessions: Sequence[str]) -> None:
        """Stop these, and all below them, in such a way that `pausing.resume` can undo it."""
        ledger = self._engine.ledger
        async with ledger.write():
            for session in sessions:
                ledger.stop(session, Stop(paused=True), Stop(paused=True))
        commit_points.reached("stop-recorded", top)
        await self.until_quiet(top)

    async def stop_below(self, session: str) -> list[Child]:
        return await self._stop(session, itself=False)

    async def delete(self, parent: str, names: Sequence[str], *, key: str) -> Deletion:
        """The same `key` has its effect once."""
        engine, outcome = self._engine, Deletion()
        children = engine.store.children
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
        async with engine.ledger.write():
            for child in doomed:
                outcome.interrupted += [below.name for below in engine.ledger.stop_below(child.id, Stop())]
                children.free_name(child.id, key)
                engine.ledger.apply(child.id, Trigger.DELETE)
        commit_points.reached("delete-recorded", parent)
        outcome.deleted = [child.name for child in (*already, *doomed)]
        # The reconciler goes on trying after this wait.
        with contextlib.suppress(CallError):
            await self.until_quiet(parent)
        for child in children.deleted_by(parent, key):
            if isolation := child.spec.isolation:
                unfinished = {"left": _STILL_REMOVING} if child.state is ChildState.DELETING else {}
                outcome.checkouts[child.name] = isolation.model_copy(update=unfinished)
        return outcome

    async def until_quiet(self, session: str) -> None:
        """Until every stop and delete in and below this session has been carried out."""
        store = self._engine.store

        def is_quiet() -> bool:
            if store.children.any_below(session, (ChildState.STOPPING, ChildState.DELETING)):
                return False
            if child := store.children.get(session):
                return child.state is not ChildState.STOPPING
            return (stop := store.accounts.get(session).stop) is None or stop.done

        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._engine.feed.until(is_quiet)
        except TimeoutError:
            raise CallError(
                "The stop is on record and no new request can start, but DSH has not confirmed it.",
                code="unconfirmed",
            ) from None

    async def _stop(self, session: str, *, itself: bool) -> list[Child]:
        ledger = self._engine.ledger
        async with ledger.write():
            pausing.keep_stopped(self._engine, session, itself=itself)
            reached = (ledger.stop if itself else ledger.stop_below)(session, Stop())
        commit_points.reached("stop-recorded", session)
        await self.until_quiet(session)
        return reached

    async def _take_hold(self, child: Child) -> None:
        """Take the session's lock by opening it, or refuse."""
        if child.state not in lifecycle.RUNNING and not self._engine.store.cursors.has(child.id):
            return
        # A session that cannot be opened at all is not running anywhere, and must still be deletable.
        with contextlib.suppress(HostError):
            if await self._engine.provisioning.reopen(child) == "elsewhere":
                raise CallError(
                    f"Subagent {wording.quote(child.name)} is open in another DSH process. "
                    "Stop it there, or close that process, and try again.",
                    code="elsewhere",
                )

    async def _collect(self, child: Child) -> None:
        """Before a delete: a result that the child has already finished is still owed."""
        await self._take_hold(child)
        try:
            await self._engine.sessions.catch_up(child.id)
        except Exception as error:  # deleting is the way out of any trouble, so it must work
            log_failure(f"the end of {child.id} could not be read", error)
