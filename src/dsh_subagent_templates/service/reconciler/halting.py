"""Carries out the stops, deletes and failures that are on record."""

import contextlib
from dataclasses import dataclass, replace

from ...core.children import lifecycle
from ...core.children.accounts import Stop
from ...core.children.child import Child
from ...core.children.lifecycle import ChildState, Trigger
from ...core.delivery.fold import Fold
from ...core.delivery.log import OUR_STOP
from ...core.delivery.messages import Kind, State
from ...core.delivery.reconcile import result_message
from ...core.delivery.results import Reporter
from ...core.errors import HostError, StoreError
from ...host.rpc import log_failure
from ...store.cursors import Cursor
from .. import commit_points
from ..parts import Parts
from .feed import Change
from .isolating import Isolating, with_fields
from .ledger import Ledger
from .provisioning import Provisioning
from .sessions import Sessions


@dataclass
class Halting:
    _parts: Parts
    _ledger: Ledger
    _sessions: Sessions
    _provisioning: Provisioning
    _isolating: Isolating

    async def halt(self, child: Child) -> bool:
        """False if another process holds the child, and has to do this."""
        store = self._parts.store
        stop = store.accounts.get(child.id).stop or Stop()
        if stop.found in lifecycle.RUNNING:
            # A session that cannot be opened at all is not running anywhere.
            with contextlib.suppress(HostError):
                if await self._provisioning.reopen(child) == "elsewhere":
                    return False
        killed = await self._end_work(child.id, stop)
        commit_points.reached("turn-halted", child.id)
        changes = await self._isolating.for_report(child)
        async with self._ledger.write(durable=stop.outcome != "interrupted"):
            if (now := store.children.get(child.id)) and now.state is ChildState.STOPPING:
                self._note_jobs(now, killed)
                # Its report must include what the work below had in flight.
                if not store.children.any_below(child.id, [ChildState.STOPPING]):
                    self._conclude(now, changes)
        return True

    async def halt_top(self, session: str, stop: Stop) -> None:
        await self._end_work(session, stop)
        async with self._ledger.write(durable=False):
            account = self._parts.store.accounts.get(session)
            account.stop = account.stop and replace(account.stop, done=True)
            self._parts.store.accounts.put(session, account)
            self._ledger.announce(Change("log", session))

    async def finish_deleting(self, child: Child) -> None:
        # So that all it has spent is booked, also if a restart came between.
        with contextlib.suppress(HostError):
            await self._provisioning.reopen(child)
        await self._end_work(child.id, Stop())
        await self._provisioning.release(child)
        async with self._ledger.write(durable=False):
            self._ledger.apply(child.id, Trigger.RELEASED)

    async def fail(self, id_: str, cause: str, *, gone: bool = False) -> None:
        """For a child that cannot be started or followed. Its parent gets the cause, and its slot is freed."""
        store, ledger = self._parts.store, self._ledger
        async with ledger.write():
            ledger.stop(id_, Stop("failed", cause, cut=True))
            if gone and (child := store.children.get(id_)) and child.state is ChildState.STOPPING:
                self._conclude(child, {})
                ledger.apply(id_, Trigger.ARCHIVED)

    async def _end_work(self, session: str, stop: Stop) -> list[str]:
        """Returns the labels of the jobs that it ended."""
        reason = stop.cause and OUR_STOP + stop.cause
        killed = await self._parts.host.stop(session, reason, turn=not stop.by_person)
        if session not in self._sessions.open:
            return killed
        try:
            await self._sessions.catch_up(session)
        except StoreError:
            raise
        except HostError as error:
            log_failure(f"the end of {session} could not be read", error)
        except Exception as error:  # a stop is the way out of any trouble, so it must work
            log_failure(f"the log of {session} cannot be understood, and is skipped", error)
            await self._skip_log(session)
        return killed

    async def _skip_log(self, session: str) -> None:
        store = self._parts.store
        async with self._sessions.locked(session):
            page = await self._parts.host.read(session, None)
            async with self._ledger.write():
                if page:
                    old = store.cursors.fold(session)
                    fold = Fold(inbox=page.inbox, parked=True, stopped=True, route=old.route, last_turn=old.last_turn)
                    store.cursors.put(session, Cursor(page.next, fold))
                unknown = [
                    m
                    for m in store.outbox.undelivered(session)
                    if m.kind is Kind.PROMPT or m.state is not State.PENDING
                ]
                self._ledger.drop(unknown, "its recipient's log could not be read, so it may or may not have arrived")

    def _note_jobs(self, child: Child, killed: list[str]) -> None:
        cursors = self._parts.store.cursors
        if killed and (cursor := cursors.get(child.id)):
            cursor.fold.killed_jobs, cursor.fold.was_stopped = killed, True
            cursors.put(child.id, cursor)

    def _conclude(self, child: Child, changes: dict[str, object]) -> None:
        """Leave `STOPPING`, and report the work as what it was."""
        store, ledger, now = self._parts.store, self._ledger, self._parts.clock.wall()
        account, cursor = store.accounts.get(child.id), store.cursors.get(child.id)
        fold, stop = cursor.fold if cursor else Fold(), account.stop or Stop()
        waits_for_jobs = bool(fold.killed_jobs) and stop.found is not ChildState.JOBS_LEFT
        if not (
            stop.cut or fold.turn or fold.put_off_repair or waits_for_jobs or store.outbox.count_undelivered(child.id)
        ):
            account.stop = None
            store.accounts.put(child.id, account)
            ledger.apply(child.id, Trigger.NOTHING_CUT)
            return
        reporter = Reporter(child.spec, fold, account)
        if any(message.begins_task for message in store.outbox.undelivered(child.id)):
            reporter.begin_task()  # what an earlier task said and spent is no part of this one
        if stop.outcome == "failed":  # its parent learns that the task failed, so it must not run later
            unsent = [m for m in store.outbox.undelivered(child.id) if m.state is State.PENDING]
            ledger.drop([message for message in unsent if message.kind is Kind.PROMPT], str(stop.cause))
        report = reporter.report(stop.outcome, stop.cause, now)
        account.stop, account.stops = replace(stop, done=True), account.stops + 1
        store.accounts.put(child.id, account)
        if cursor:
            fold.was_stopped = True
            if fold.turn:
                fold.turn.given_up = True
            store.cursors.put(child.id, cursor)
        ledger.post(with_fields(result_message(f"{child.id}/stop-{account.stops}", child, report, now), changes))
        ledger.apply(child.id, Trigger.HALTED)
