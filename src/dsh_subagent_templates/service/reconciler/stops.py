"""Carries out the stops and deletes that are on record."""

import contextlib
from dataclasses import dataclass

from ...core import wording
from ...core.children.child import Child
from ...core.errors import HostError, StoreError, SubagentError
from ...core.life import states
from ...core.life.causes import Cause
from ...core.life.states import SessionState, Trigger
from ...core.life.step import JobsEnded, Stop
from ...core.log.events import OUR_STOP
from ...core.log.fold import Fold
from ...core.messages.message import Kind, Reason, State
from ...host.client import Host
from ...host.rpc import log_failure
from ...store import Store
from ...store.cursors import Cursor
from .. import commit_points
from ..ledger import Ledger
from ..resources.checkouts import ChildCheckouts
from .provisioning import Provisioning
from .sessions import Sessions


@dataclass
class Stops:
    _host: Host
    _store: Store
    _ledger: Ledger
    _sessions: Sessions
    _provisioning: Provisioning
    _checkouts: ChildCheckouts

    async def carry_out(self, session: str, stop: Stop) -> bool:
        """False if another process holds the session, and has to do this."""
        children, child = self._store.children, self._store.children.get(session)
        if child and stop.found in states.RUNNING:
            # A session that cannot be opened at all is not running anywhere.
            with contextlib.suppress(HostError):
                if await self._provisioning.reopen(child) == "elsewhere":
                    return False
        ended_jobs = await self._end_work(session, stop)
        commit_points.reached("turn-halted", session)
        work = await self._checkouts.for_report(child) if child else {}
        async with self._ledger.write(durable=child is not None and stop.outcome != "interrupted") as writing:
            writing.apply(session, JobsEnded(tuple(ended_jobs if child else ())))
            # A child's report must include what the work below it had in flight.
            if not (child and children.any_below(session, [SessionState.STOPPING])):
                writing.finish_stop(session, work)
        return True

    async def finish_deleting(self, child: Child) -> None:
        # So that all it has spent is booked, also if a restart came between.
        with contextlib.suppress(HostError):
            await self._provisioning.reopen(child)
        await self._end_work(child.id, Stop())
        await self._provisioning.release(child)
        async with self._ledger.write(durable=False) as writing:
            writing.apply(child.id, Trigger.RELEASED)

    async def fail(self, session: str, cause: Cause) -> None:
        """For a session that cannot be started or followed. Its parent gets the cause, and its slot is freed."""
        async with self._ledger.write() as writing:
            writing.stop(session, Stop("failed", cause, cut=True))
            if cause.code == "gone":
                writing.finish_stop(session, {})
                writing.apply(session, Trigger.ARCHIVED)

    async def give_up(self, session: str, error: Exception) -> None:
        """After an error that would repeat. An unforeseen error may quote a prompt, so only its type is given."""
        log_failure(f"session {session} is given up", error)
        what = str(error) if isinstance(error, SubagentError) else f"{type(error).__name__}; DSH's log has the place"
        await self.fail(session, Cause("unfollowed", {"error": what}))

    async def _end_work(self, session: str, stop: Stop) -> list[str]:
        """Returns the labels of the jobs that it ended."""
        reason = OUR_STOP + wording.cause_text(stop.cause) if stop.cause else None
        ended_jobs = await self._host.stop(session, reason, turn=not stop.by_person)
        if session not in self._sessions.open:
            return ended_jobs
        try:
            await self._sessions.catch_up(session)
        except StoreError:
            raise
        except HostError as error:
            log_failure(f"the end of {session} could not be read", error)
        except Exception as error:  # a stop is the way out of any trouble, so it must work
            log_failure(f"the log of {session} cannot be understood, and is skipped", error)
            await self._skip_log(session)
        return ended_jobs

    async def _skip_log(self, session: str) -> None:
        store = self._store
        async with self._sessions.locked(session):
            page = await self._host.read(session, None)
            async with self._ledger.write() as writing:
                if page:
                    old = store.cursors.fold(session)
                    fold = Fold(inbox=page.inbox, parked=True, stopped=True, route=old.route, last_turn=old.last_turn)
                    store.cursors.put(session, Cursor(page.next, fold))
                mail = store.outbox.undelivered(session)
                writing.drop(
                    [m for m in mail if m.kind is Kind.PROMPT or m.state is not State.PENDING], Reason("unreadable")
                )
