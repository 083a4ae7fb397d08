"""Knows which sessions are open here, locks each, and has rounds with them: read the log, send what is due."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ...core.errors import HostError
from ...core.life.states import SessionState
from ...core.messages import dispatch
from ...core.messages.message import Message, Reason, State
from ...host.client import Host
from ...host.session_protocol import Page
from ...store import Store
from .. import commit_points
from ..ledger import Ledger
from ..ledger.feed import Update
from ..processes import Clock
from ..resources.settings import Settings
from .reader import Reader
from .workers import Locks


@dataclass(frozen=True)
class Round:
    page: Page | None = None
    again_in: float | None = None
    """When another is due, if the log will not ask for one by then."""


@dataclass
class Sessions:
    _host: Host
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _clock: Clock
    _reader: Reader
    _open: set[str]
    _locks: Locks = field(default_factory=Locks)
    _resting: set[str] = field(default_factory=set)
    _seen_at_rest: dict[str, Page] = field(default_factory=dict)
    _reserved: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    mailboxes: set[str] = field(default_factory=set)
    """The parents that are Python code in this process. They fetch their messages themselves."""

    @property
    def open(self) -> Collection[str]:
        """The host locks each of these, so no other process reads or sends to them."""
        return self._open

    def opened(self, session: str) -> None:
        self._open.add(session)

    def closed(self, session: str) -> None:
        self._open.discard(session)
        self._seen_at_rest.pop(session, None)

    @contextlib.contextmanager
    def resting(self, session: str) -> Iterator[None]:
        """While its turn stays open only to wait for children."""
        self._resting.add(session)
        try:
            yield
        finally:
            self._resting.discard(session)

    @contextlib.contextmanager
    def reserving(self, session: str, senders: Collection[str]) -> Iterator[None]:
        """While a call of the session waits for these senders, their messages are kept out of its inbox."""
        self._reserved[session].update(senders)
        try:
            yield
        finally:
            self._reserved[session] -= Counter(senders)
            if not self._reserved[session]:
                del self._reserved[session]
            self._ledger.feed.publish(Update("due", session))

    @contextlib.asynccontextmanager
    async def current(self, session: str) -> AsyncIterator[Page | None]:
        """Within this, the store has all of the session's log so far, and nothing is sent to it."""
        async with self._locks[session]:
            yield await self._read(session)

    async def catch_up(self, session: str) -> Page | None:
        async with self.current(session) as page:
            return page

    def locked(self, session: str) -> contextlib.AbstractAsyncContextManager[None]:
        """For a write that a read in flight, which is older, must not undo."""
        return self._locks[session]

    async def exchange(self, session: str) -> Round:
        async with self._locks[session]:
            if await self._send_unread(session):
                return Round()
            while page := await self._read(session):
                if not self._takes_mail(session):
                    return Round(page)
                messages = self._mail(session)
                if page.archived:
                    await self._explain(messages, Reason("archived"))
                    return Round(page)
                plan = self._plan(session, messages, page)
                if plan.batching:
                    await self._explain(messages, Reason("batch"))
                if not plan.send or await self._send(session, plan.send, page.next):
                    return Round(page, plan.again_at and plan.again_at - self._clock.wall())
        return Round()

    async def prompt_new(self, child: str) -> bool:
        """A new session's log has nothing to read, so its prompt can go ahead of the parent's next request."""
        async with self._locks[child]:
            unsent = [m for m in self._store.outbox.undelivered(child) if m.state is State.PENDING]
            with contextlib.suppress(HostError):
                return bool(unsent) and self._takes_mail(child) and await self._send(child, unsent, after=0)
            return False

    async def _send_unread(self, session: str) -> bool:
        """A parent at rest is rarely worth another read first, and the bridge refuses if its log has moved."""
        page = self._seen_at_rest.pop(session, None)
        if page is None or (page.running and session not in self._resting) or not self._takes_mail(session):
            return False
        plan = self._plan(session, self._mail(session), page)
        return bool(plan.send) and not plan.again_at and await self._send(session, plan.send, page.next)

    def _mail(self, session: str) -> list[Message]:
        return self._store.outbox.undelivered_except(session, self._reserved.get(session, ()))

    def _takes_mail(self, session: str) -> bool:
        return self._store.lives.get(session).state in (SessionState.WORKING, SessionState.ENDED)

    async def _read(self, session: str) -> Page | None:
        page = await self._reader.read(session)
        (self.opened if page else self.closed)(session)
        self._seen_at_rest.pop(session, None)
        if page and (not page.running or session in self._resting) and self._store.children.any_busy(session):
            self._seen_at_rest[session] = page.model_copy(update={"events": []})
        return page

    async def _send(self, session: str, messages: Sequence[Message], after: int) -> bool:
        if sent := await self._host.send(session, messages, after):
            commit_points.reached("message-sent", session)
        return sent

    def _plan(self, session: str, messages: list[Message], page: Page) -> dispatch.Plan:
        if not messages:
            return dispatch.Plan()
        others_work = self._store.children.any_busy(session)
        return dispatch.plan(
            messages,
            self._store.cursors.fold(session),
            self._store.lives.get(session),
            self._clock.wall(),
            running=page.running,
            resting=not page.running or session in self._resting,
            batch_seconds=self._settings.config.notice_batch_ms / 1000 if others_work else 0,
        )

    async def _explain(self, messages: list[Message], reason: Reason) -> None:
        """Leaves the reason for a wait where `status` and the panel find it."""
        if unexplained := [m for m in messages if m.state is State.PENDING and m.reason != reason]:
            async with self._ledger.write(durable=False) as writing:
                for message in unexplained:
                    self._store.outbox.explain(message.id, reason)
                writing.announce(unexplained[0].recipient)
