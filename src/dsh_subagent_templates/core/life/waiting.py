"""When requests wait for a provider that has refused one, and how fast they come back."""

from dataclasses import dataclass, replace
from typing import Literal

from .causes import CauseCode

WaitReason = Literal["rate-limit", "outage", "quota"]

_FIRST_SECONDS = 1
_LONGEST_SECONDS: dict[WaitReason, float] = {"rate-limit": 60, "outage": 120, "quota": 600}
_TRUSTED_STREAK = 3
"""A provider that has named so many times in a row, and refused again after each, gets our backoff too."""
FORGOTTEN_SECONDS = 3600
_PROBE_SECONDS = 2
_LEAST_SPACING, _FIRST_SPACING, _WIDEST_SPACING = 0.02, 0.1, 60
_NARROWING = 0.995
"""Spacing doubles at a rate limit and narrows by this at each request, so the limit is met once in 140 requests.
Those that are then in flight are refused too."""


@dataclass(frozen=True)
class Hold:
    """No request goes to a provider until this ends. It is stored, so every process of a home keeps to it."""

    reason: WaitReason = "outage"
    since: float = 0
    until: float = 0
    streak: int = 0
    """How many holds have followed each other with no answer between them."""

    def left(self, now: float) -> float:
        """A `now` before the hold began means that the clock was set back, which ends it."""
        return self.until - now if self.since <= now < self.until else 0

    def after_refusal(self, reason: WaitReason, told: float | None, now: float, *, has_answered: bool) -> "Hold":
        """`told` is the time that the provider named. `has_answered` is about the time since this hold ended."""
        if self.left(now):  # the request was in flight when the hold began
            return replace(self, reason=reason, until=told) if told and told > self.until else self
        streak = 1 if has_answered or now > self.until + FORGOTTEN_SECONDS else self.streak + 1
        backoff = now + min(_FIRST_SECONDS * 2 ** min(streak - 1, 10), _LONGEST_SECONDS[reason])
        return Hold(reason, now, told if told and streak <= _TRUSTED_STREAK else max(told or 0, backoff), streak)


@dataclass(frozen=True)
class Wait:
    """What one session waits for."""

    provider: str
    reason: WaitReason
    until: float
    """When its next request is due, or when it was let go."""
    turn: int
    over: bool = False


@dataclass
class Pace:
    """Spaces one process's requests to a provider after a hold. Times are on the monotonic clock."""

    _spacing: float = 0
    _gap: float = 0
    """After a hold one request goes ahead alone. The gap behind each later one is half as long."""
    _next_at: float = 0
    _hold_began: float = 0

    @property
    def is_slow(self) -> bool:
        return max(self._spacing, self._gap) > _LEAST_SPACING

    def begin(self, hold: Hold) -> None:
        """Each hold counts once, whichever process has set it."""
        if hold.since == self._hold_began:
            return
        self._hold_began = hold.since
        self._gap, self._next_at = min((hold.until - hold.since) / 4, _PROBE_SECONDS), 0
        if hold.reason == "rate-limit" and hold.streak == 1:
            self._spacing = min(max(self._spacing * 2, _FIRST_SPACING), _WIDEST_SPACING)

    def reserve(self, now: float) -> float:
        """Take the next place, and return the seconds until it comes."""
        if self._next_at and now > self._next_at + FORGOTTEN_SECONDS:
            self._spacing = self._gap = 0
        at = max(now, self._next_at)
        self._next_at = at + max(self._spacing, self._gap)
        self._spacing, self._gap = self._spacing * _NARROWING, self._gap / 2
        return at - now


def reason_to_wait(code: CauseCode, told: float | None, *, was_reachable: bool) -> WaitReason | None:
    """None for an error that no waiting mends. A provider that has not answered lately may just be set up wrongly."""
    if code == "rate-limit" or (code == "quota" and told):
        return code
    return "outage" if code == "server" or (code == "network" and was_reachable) else None
