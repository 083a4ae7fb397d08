"""Chooses a route from a pool, and tells a spent quota from other errors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Annotated

from pydantic import ConfigDict, Field

from ..config.models import Model, Route

_SPENT = re.compile(
    r"insufficient[ _-]?(balance|quota|credits?|funds)|(out of|no|not enough) (credits?|quota|balance)"
    r"|(quota|credits?|balance|usage limit|spend\w* limit)\W+(\w+\W+){0,4}?"
    r"(exceeded|exhausted|spent|depleted|reached|used up|too low)"
    r"|(exceeded|exhausted|reached|hit)\W+(\w+\W+){0,4}?(quota|usage limit|spend\w* limit)"
    r"|余额不足|额度不足|配额不足|(额度|配额|余额)已?(用尽|耗尽|用完)|欠费",
    re.IGNORECASE,
)
_SHORT_WINDOW = re.compile(r"per[ _-]?(second|minute|min)\b|\b[RT]PM\b", re.IGNORECASE)
_LEADING_STATUS = re.compile(r"\s*(\d{3})\b")

Amount = Annotated[float, Field(allow_inf_nan=False)]


class Window(Model):
    model_config = ConfigDict(extra="ignore")

    remaining: Amount
    capacity: Annotated[Amount, Field(ge=0)] | None = None


class Reading(Window):
    """What a balance script prints."""

    windows: tuple[Window, ...] = ()

    def tightest(self) -> Window:
        """An empty window, else the smallest share, else the smallest amount."""
        windows = [Window(remaining=self.remaining, capacity=self.capacity), *self.windows]
        return min(windows, key=lambda w: (w.remaining > 0, not w.capacity, w.remaining / (w.capacity or 1)))


@dataclass(frozen=True)
class Quota:
    """What is known of one provider."""

    balance: Window | None = None
    read_at: float = 0
    warning: str | None = None
    exhausted_until: float = 0
    exhausted_by: str | None = None

    def why_skipped(self, now: float) -> str | None:
        if now < self.exhausted_until:
            minutes = -int((now - self.exhausted_until) // 60)
            return f"its quota is spent ({self.exhausted_by}); it is tried again in {minutes} min"
        if self.balance and self.balance.remaining <= 0:
            return "its balance is used up"
        return None


def is_exhaustion(code: str | None, status: int | None, message: str) -> bool:
    """Routes other than DeepSeek's own give no status, but begin their message with it."""
    if status is None and (leading := _LEADING_STATUS.match(message)):
        status = int(leading[1])
    if status == 402:
        return True
    if _SHORT_WINDOW.search(message):
        return False
    refused = status in (403, 429) or code in ("RATE_LIMIT", "AUTH")
    return code == "QUOTA" or (refused and bool(_SPENT.search(message[:2000])))


def draw(routes: Sequence[Route], quotas: Mapping[str, Quota], random: Random) -> Route:
    """One of the usable `routes`, in proportion to its provider's remaining share.

    An amount with no capacity is a share of the largest such amount. An unknown balance is average.
    """
    balances = [quotas[route.provider].balance for route in routes]
    largest = max((b.remaining for b in balances if b and not b.capacity), default=1)
    shares = [min(b.remaining / (b.capacity or largest), 1) if b else None for b in balances]
    average = fmean([share for share in shares if share is not None] or [1])
    return random.choices(routes, [max(average if share is None else share, 1e-12) for share in shares])[0]


def no_route(template: str, pool: str, skipped: Mapping[Route, str]) -> str:
    reasons = "; ".join(f"{route}: {why}" for route, why in skipped.items())
    return f"Template `{template}` has no usable route in pool `{pool}`. {reasons}."
