"""Decides, before each step of a child or a parent, whether it may make its request and what that carries."""

import contextlib
from dataclasses import dataclass, replace

from ...core import wording
from ...core.children.child import OUTSIDE_PROVIDER
from ...core.children.usage import Charge
from ...core.errors import StoreError, SubagentError
from ...core.life import states
from ...core.life.causes import Cause
from ...core.life.states import SessionState
from ...core.life.step import Stop
from ...core.log.charges import estimate, tokens_of
from ...core.log.events import MESSAGE_SOURCE, NOTICE_SOURCE, OUR_STOP, PERSON_SOURCE
from ...core.messages import room
from ...core.messages.message import Kind
from ...host.protocol import Admission, Advice, Failure, InboxMessage, NativeUsage, NextStep
from ...store import Store
from ..ledger import Ledger
from ..ledger.budgets import Budgets
from ..reconciler.sessions import Sessions
from ..reconciler.stops import Stops
from ..resources.checkouts import ChildCheckouts
from ..resources.context_room import ContextRoom, size_of
from ..resources.prices import Prices
from .failover import Failover
from .notes import Notes
from .waits import ProviderWaits

UNASKED_STEPS = 3
"""A child with no budget of its own asks only after so many steps of a turn, which keeps short tasks quick."""
_STOPPED = "it is stopped until its parent or a person speaks to it"


@dataclass
class Gate:
    """An error here makes the bridge ask again or, where no limit is at stake, go on."""

    _store: Store
    _ledger: Ledger
    _budgets: Budgets
    _prices: Prices
    _room: ContextRoom
    _checkouts: ChildCheckouts
    _sessions: Sessions
    _stops: Stops
    _waits: ProviderWaits
    _failover: Failover
    _notes: Notes

    async def admit(self, step: NextStep) -> Admission:
        try:
            refusal = await self._refusal(step)
            if not refusal and (provider := self._slow_provider(step)):
                await self._failover.before_step(step, provider)
                refusal = await self._refusal(step.model_copy(update={"claimed": []}))
            if refusal:
                return Admission(hold=OUR_STOP + refusal)
        except SubagentError:
            raise
        except Exception as error:  # it would come again at each try
            await self._stops.give_up(step.owner or step.id, error)
            raise
        return Admission() if step.owner else await self._contents(step)

    async def after_failure(self, failure: Failure) -> Advice:
        """A request that is made again passes no gate, so the stop and the budgets are checked here too."""
        session = failure.id
        await self._sessions.catch_up(session)
        cause = None if failure.final else await self._budgets.enforce(session, again=True)
        advice = Advice() if cause else await self._failover.after_failure(failure)
        if (advice.retry or advice.route or cause) and self._store.lives.get(session).stop:
            return Advice(hold=OUR_STOP + (wording.cause_text(cause) or _STOPPED))
        return advice

    def _slow_provider(self, step: NextStep) -> str | None:
        """The provider that the step must wait for. A pooled child has been moved to the one that is free first."""
        waits, route, session = self._waits, step.route, step.owner or step.id
        if not (route and (waits.is_slow(route.provider) or waits.is_waiting(session)) and waits.covers(session)):
            return None
        child = self._store.children.get(step.id)
        pool = child.spec.pool if child and str(route) in map(str, child.spec.pool) else ()
        return waits.soonest([route, *pool]).provider

    async def book(self, used: NativeUsage) -> None:
        await self._prices.load()
        async with self._ledger.write(durable=False) as writing:
            charge = Charge(str(used.route), tokens_of(used.usage), writing.now, "workflow")
            if used.request_bytes is not None:
                charge = replace(charge, tokens=estimate(used.request_bytes, used.reply_bytes), purpose="estimate")
            if not self._store.accounts.has_charge(used.key):
                writing.accounts.book(used.owner, charge, self._prices.cost(charge), used.key)

    async def _refusal(self, step: NextStep) -> str | None:
        session = step.owner or step.id
        by_workflow = step.owner is not None
        metered = bool(self._budgets.over(session, for_children=by_workflow))
        metered |= self._budgets.is_near_default(session) or (
            step.number > UNASKED_STEPS and self._waits.covers(session)
        )
        person = None if step.owner else next((m.id for m in step.claimed[::-1] if m.kind == PERSON_SOURCE), None)
        try:
            await self._look(step, metered=metered, person=person)
        except StoreError:
            # With no budget to check, a full disk need not keep a session from working.
            if metered:
                raise
            return _STOPPED if self._store.lives.get(session).stop and not person else None
        while not ((life := self._store.lives.get(session)).stop or life.state in states.DELETED):
            if step.owner or life.state is not SessionState.QUEUED:
                cause = await self._budgets.enforce(session, for_children=by_workflow)
                return wording.cause_text(cause or await self._fail_if_hopeless(step, session))
            await self._ledger.feed.until(
                lambda: self._state(session) is not SessionState.QUEUED,
                lambda update: update.kind in ("state", "other"),
            )
        return _STOPPED

    async def _look(self, step: NextStep, *, metered: bool, person: str | None) -> None:
        """Bring the store up to date, as far as this decision needs it."""
        session = step.owner or step.id
        child, fold = self._store.children.get(session), self._store.cursors.fold(session)
        ours = any(message.kind in (MESSAGE_SOURCE, NOTICE_SOURCE) for message in step.claimed)
        # We send to a session only behind a read. A turn that something else began may follow an unread Stop.
        unexpected = child and (child.state is not SessionState.WORKING or (step.number == 1 and not ours))
        if metered or unexpected or step.compacted or fold.compacted or self._store.lives.get(session).untold:
            await self._sessions.catch_up(session)
        if person:
            # A stop that is under way either ends this turn too, or came first and is then lifted.
            await self._ledger.feed.until(lambda: self._state(session) is not SessionState.STOPPING)
            async with self._sessions.locked(session), self._ledger.write(durable=False) as writing:
                if self._state(session) is not SessionState.STOPPING:
                    writing.tasks.give(session, person)
                    writing.spoken_to(session, by_person=True)
            if child:
                await self._checkouts.until_free(child)  # a merge in another process began before it showed as working

    def _state(self, session: str) -> SessionState:
        return self._store.lives.get(session).state

    async def _fail_if_hopeless(self, step: NextStep, session: str) -> Cause | None:
        if cause := await self._unpriced(step, session) or (None if step.owner else self._notes.endless_loop(session)):
            async with self._ledger.write() as writing:
                writing.stop(session, Stop("failed", cause, cut=True))
        return cause

    async def _unpriced(self, step: NextStep, session: str) -> Cause | None:
        """A cost budget cannot hold on a route whose price is unknown, such as one that a person has picked."""
        if step.route is None or not any(bound.budget.cost for bound in self._budgets.over(session)):
            return None
        if step.route.provider == OUTSIDE_PROVIDER:
            unknown = self._store.accounts.unpriced_estimate(session)
        else:
            unknown = None if await self._prices.knows(str(step.route)) else str(step.route)
        return Cause("no-price", {"route": unknown}) if unknown else None

    async def _contents(self, step: NextStep) -> Admission:
        cut, deferred, notes = dict[str, str](), list[str](), list[InboxMessage]()
        if claimed := {m.id for m in step.claimed if m.kind in (MESSAGE_SOURCE, NOTICE_SOURCE)}:
            mail = [m for m in self._store.outbox.undelivered(step.id) if m.id in claimed and m.kind is not Kind.PROMPT]
            if mail and step.given + sum(map(size_of, mail)) > room.ALWAYS_FITS:
                available = await self._room.room(step.route) - step.given
                # A turn with nothing in its first step would end at once, and be started again.
                fitted = self._room.fit(mail, max(available, room.LEAST_SHARE if step.number == 1 else 0))
                cut = {new.id: wording.render(new) for old, new in zip(mail, fitted, strict=False) if new is not old}
                deferred = [message.id for message in mail[len(fitted) :]]
        with contextlib.suppress(StoreError):
            notes = await self._notes.for_step(step)
        return Admission(cut=cut, defer=deferred, add=notes)
