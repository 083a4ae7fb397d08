"""Makes requests wait for a provider that is busy, down or out of quota, all of them together."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ...core.children.child import OUTSIDE_PROVIDER
from ...core.children.refusals import read_refusal
from ...core.config.models import Route
from ...core.errors import StoreError
from ...core.life.causes import of_request_error
from ...core.life.timeline import Mark
from ...core.life.waiting import FORGOTTEN_SECONDS, Hold, Pace, Wait, WaitReason, reason_to_wait
from ...host.protocol import Failure
from ...store import Store
from ..ledger import Ledger, Update
from ..processes import Clock
from ..reconciler.sessions import Sessions
from ..resources.settings import Settings

_REACHABLE_SECONDS = 24 * 3600
_LOOK_SECONDS = 5
"""How often a hold is read again, since `pools reset` or another process can change it."""
_SHOWN_SECONDS = 1


@dataclass
class ProviderWaits:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _clock: Clock
    _sessions: Sessions
    _paces: defaultdict[str, Pace] = field(default_factory=lambda: defaultdict(Pace))

    def covers(self, session: str) -> bool:
        """Children wait, and so does the top agent of a run. A person's own session is left to DSH."""
        if child := self._store.children.get(session):
            return not child.deleted
        return (run := self._store.runs.get(session)) is not None and run.kind == "run"

    def left(self, provider: str) -> float:
        """The seconds for which the provider is still held."""
        return (
            self._store.quotas.hold(provider).left(self._clock.wall()) if self._settings.config.max_wait_seconds else 0
        )

    def is_slow(self, provider: str) -> bool:
        return (provider in self._paces and self._paces[provider].is_slow) or bool(self.left(provider))

    def is_waiting(self, session: str) -> bool:
        """Whether a wait is still shown. The bridge repeats a call that a dead Python process left unanswered."""
        wait = self._store.tasks.current(session).wait
        if wait is None or wait.over:
            return False
        return (turn := self._store.cursors.fold(session).turn) is not None and turn.number == wait.turn

    def reason_for(self, failure: Failure) -> tuple[WaitReason | None, float | None]:
        """Why the failure is worth waiting out, if it is, and until when the provider asked us to wait."""
        if (provider := failure.route.provider) == OUTSIDE_PROVIDER:
            return None, None  # another try would run the agent again, and all backends share this name
        now, retry_after = self._clock.wall(), failure.retry_after_ms and failure.retry_after_ms / 1000
        refusal = read_refusal(failure.code, failure.status, failure.message, retry_after, now)
        code = (
            "quota" if refusal.kind == "spent" else of_request_error(failure.code, failure.status, failure.message).code
        )
        reachable = self._store.accounts.has_answered(provider, now - _REACHABLE_SECONDS)
        # During an outage, the answers of other providers push this one's out of the latest requests.
        reachable |= now < self._store.quotas.hold(provider).until + FORGOTTEN_SECONDS
        reason = reason_to_wait(code, refusal.resets_at, was_reachable=reachable)
        return reason if self._settings.config.max_wait_seconds else None, refusal.resets_at

    def has_answered(self, provider: str, since: float) -> bool:
        """Answers that lie in the future, because the clock was set back, say nothing of the present."""
        answered = self._store.accounts.has_answered
        return answered(provider, since) and not answered(provider, self._clock.wall() + 1)

    async def hold(self, provider: str, reason: WaitReason, told: float | None) -> bool:
        """Hold all requests to the provider. False, with no hold, if it asks for longer than `maxWaitSeconds`."""
        if told and told - self._clock.wall() > self._settings.config.max_wait_seconds:
            return False
        async with self._ledger.write(durable=False) as writing:
            old = self._store.quotas.hold(provider)
            new = old.after_refusal(reason, told, writing.now, has_answered=self.has_answered(provider, old.until))
            self._store.quotas.set_hold(provider, new)
        self._paces[provider].begin(new)
        return True

    def soonest(self, routes: Collection[Route]) -> Route:
        return min(routes, key=lambda route: self.left(route.provider))

    async def until_free(self, session: str, provider: str, deadline: float) -> None:
        """Returns when it is this session's turn, or at the deadline on the monotonic clock. A stop cancels it."""
        shown: Hold | None = None
        is_slow = self.is_slow(provider)  # asked once, since those ahead in the queue narrow the spacing
        while is_slow and self._clock.steady() < deadline:
            if left := self.left(provider):
                if shown != (hold := self._store.quotas.hold(provider)):
                    self._paces[provider].begin(hold)
                    await self._show(session, provider, shown := hold)
                await asyncio.sleep(min(left, _LOOK_SECONDS, deadline - self._clock.steady()))
                continue
            delay = min(self._paces[provider].reserve(now := self._clock.steady()), deadline - now)
            if delay >= _SHOWN_SECONDS:
                shown = replace(self._store.quotas.hold(provider), until=self._clock.wall() + delay)
                await self._show(session, provider, shown)
            await asyncio.sleep(delay)
            if not self.left(provider):  # or the request ahead was refused
                break
        if shown or self.is_waiting(session):
            await self._show(session, provider, replace(shown or Hold(), until=self._clock.wall()), over=True)

    async def _show(self, session: str, provider: str, hold: Hold, *, over: bool = False) -> None:
        store = self._store
        with contextlib.suppress(StoreError):
            async with self._sessions.current(session), self._ledger.write(durable=False) as writing:
                task, turn = store.tasks.current(session), store.cursors.fold(session).turn
                task.wait = Wait(provider, hold.reason, hold.until, turn.number if turn else 0, over)
                store.tasks.put(session, task)
                store.marks.add(
                    session, Mark("resumed", writing.now) if over else Mark("paused", writing.now, "provider")
                )
                writing.announce(session)
                writing.updates += [] if over else [Update("wait", session)]
