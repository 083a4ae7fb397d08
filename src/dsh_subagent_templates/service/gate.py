"""Decides, before each step of a child or a parent, whether it may make its request and what that carries."""

import contextlib
import uuid
from dataclasses import dataclass

from ..core.children import accounts, lifecycle
from ..core.children.accounts import Stop
from ..core.children.child import OUTSIDE_PROVIDER
from ..core.children.lifecycle import ChildState, Trigger
from ..core.children.usage import Charge
from ..core.delivery import log, room, wording
from ..core.delivery.messages import Kind
from ..core.errors import StoreError, SubagentError
from ..host.protocol import Admission, InboxMessage, NativeUsage, NextStep, Source, TextBlock
from ..host.rpc import log_failure
from .engine import Engine
from .fitting import Fitting, size_of
from .reconciler.scheduler import repeated
from .views import Views

_STOPPED = "it is stopped until its parent or a person speaks to it"


@dataclass
class Gate:
    """An error here makes the bridge ask again or, where no limit is at stake, go on."""

    _engine: Engine
    _views: Views

    async def admit(self, step: NextStep) -> Admission:
        try:
            if refusal := await self._refusal(step):
                return Admission(hold=log.OUR_STOP + refusal)
        except SubagentError:
            raise
        except Exception as error:  # it would come again at each try
            log_failure(f"the limits of {step.id} cannot be checked", error)
            await self._engine.halting.fail(step.owner or step.id, repeated(error))
            raise
        return Admission() if step.owner else await self._contents(step)

    async def book(self, used: NativeUsage) -> None:
        engine = self._engine
        await engine.parts.prices.load()
        charge = Charge(str(used.route), log.tokens_of(used.usage), engine.now(), "workflow")
        async with engine.ledger.write(durable=False):
            if not engine.store.accounts.has_charge(used.key):
                engine.ledger.book(used.owner, charge, engine.parts.prices.cost(charge), used.key)

    async def _refusal(self, step: NextStep) -> str | None:
        engine, session = self._engine, step.owner or step.id
        metered = bool(engine.budgets.over(session))
        person = None if step.owner else next((m.id for m in step.claimed[::-1] if m.kind == log.PERSON_SOURCE), None)
        try:
            await self._look(step, metered=metered, person=person)
        except StoreError:
            # With no budget to check, a full disk need not keep a session from working.
            if metered:
                raise
            return _STOPPED if engine.store.accounts.get(session).stop and not person else None
        while True:
            child = engine.store.children.get(session)
            if engine.store.accounts.get(session).stop or (child and child.deleted):
                return _STOPPED
            if child is None or step.owner or child.state is not ChildState.QUEUED:
                break
            await engine.feed.until(lambda: self._has_left_queue(session), lambda c: c.kind in ("state", "other"))
        return await engine.budgets.enforce(session) or await self._unpriced(step, session)

    async def _look(self, step: NextStep, *, metered: bool, person: str | None) -> None:
        """Bring the store up to date, as far as this decision needs it."""
        engine, session = self._engine, step.owner or step.id
        child, fold = engine.store.children.get(session), engine.store.cursors.fold(session)
        ours = any(message.kind in (log.MESSAGE_SOURCE, log.NOTICE_SOURCE) for message in step.claimed)
        # We send to a session only behind a read. A turn that something else began may follow an unread Stop.
        unexpected = child and (child.state is not ChildState.WORKING or (step.first and not ours))
        if metered or unexpected or step.compacted or fold.compacted or fold.was_stopped:
            await engine.sessions.catch_up(session)
        if person:
            # A stop that is under way either ends this turn too, or came first and is then lifted.
            await engine.feed.until(lambda: not self._is_stopping(session))
            async with engine.sessions.locked(session), engine.ledger.write(durable=False):
                if not self._is_stopping(session):
                    engine.ledger.renew(session, person, Trigger.ADDRESSED)

    def _is_stopping(self, session: str) -> bool:
        if child := self._engine.store.children.get(session):
            return child.state is ChildState.STOPPING
        return (stop := self._engine.store.accounts.get(session).stop) is not None and not stop.done

    def _has_left_queue(self, session: str) -> bool:
        child = self._engine.store.children.get(session)
        return child is None or child.state is not ChildState.QUEUED

    async def _unpriced(self, step: NextStep, session: str) -> str | None:
        """A cost budget cannot hold on a route whose price is unknown, such as one that a person has picked."""
        engine = self._engine
        if step.route is None or not any(bound.budget.cost for bound in engine.budgets.over(session)):
            return None
        if step.route.provider == OUTSIDE_PROVIDER:
            unknown = engine.store.accounts.unpriced_estimate(session)
        else:
            unknown = None if await engine.parts.prices.knows(str(step.route)) else str(step.route)
        if unknown is None:
            return None
        cause = f"it is under a cost budget, but {accounts.no_price(unknown)}"
        async with engine.ledger.write():
            engine.ledger.stop(session, Stop("failed", cause, cut=True))
        return cause

    async def _contents(self, step: NextStep) -> Admission:
        cut, deferred, notes = dict[str, str](), list[str](), list[InboxMessage]()
        if claimed := {m.id for m in step.claimed if m.kind in (log.MESSAGE_SOURCE, log.NOTICE_SOURCE)}:
            mail = [
                m
                for m in self._engine.store.outbox.undelivered(step.id)
                if m.id in claimed and m.kind is not Kind.PROMPT
            ]
            if mail and step.given + sum(map(size_of, mail)) > room.ALWAYS_FITS:
                fitting = Fitting(self._engine)
                available = await fitting.room(step.route) - step.given
                # A turn with nothing in its first step would end at once, and be started again.
                fitted = fitting.fit(mail, max(available, room.LEAST_SHARE if step.first else 0))
                cut = {new.id: wording.render(new) for old, new in zip(mail, fitted, strict=False) if new is not old}
                deferred = [message.id for message in mail[len(fitted) :]]
        with contextlib.suppress(StoreError):
            notes = [*filter(None, [self._note(step.id)])]
        return Admission(cut=cut, defer=deferred, add=notes)

    def _note(self, session: str) -> InboxMessage | None:
        """After a compaction or a stop, the session is told once where its children and jobs stand."""
        store = self._engine.store
        fold = store.cursors.fold(session)
        if not (fold.compacted or fold.was_stopped):
            return None
        children = [child for child in store.children.of(session) if not child.ended]
        if not (children or fold.killed_jobs):
            return None
        # Those that matter most come first, since only so many are named.
        busy = store.children.busy_branches(session)
        children.sort(
            key=lambda child: (child.id in busy, child.state in lifecycle.HALTING, child.created_at), reverse=True
        )
        roster = [(child.name, self._views.overview(child).standing) for child in children[: wording.ROSTER_SHOWN]]
        text = wording.note(roster, len(children), fold.killed_jobs, stopped=fold.was_stopped)
        source = Source(kind=log.NOTE_SOURCE, form="notice", summary="Where its subagents stand")
        return InboxMessage(id=f"note-{uuid.uuid4()}", content=[TextBlock(text=text)], source=source)
