"""Chooses a route from a pool, by what is known of each provider."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Annotated

from pydantic import ConfigDict, Field

from ..config.models import Model, Route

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
class Bar:
    """A provider said that its quota is spent."""

    since: float
    error: str
    resets_at: float | None = None


@dataclass(frozen=True)
class Quota:
    """What is known of one provider."""

    balance: Window | None = None
    read_at: float = 0
    warning: str | None = None
    bar: Bar | None = None

    def barred_until(self, now: float, cooldown_ms: int) -> float | None:
        """The cool-down also cuts a distant reset short, since a limit can be raised before then."""
        if self.bar is None:
            return None
        end = min(self.bar.since + cooldown_ms / 1000, self.bar.resets_at or math.inf)
        return end if now < end else None

    def why_skipped(self, now: float, cooldown_ms: int) -> str | None:
        if self.bar and (end := self.barred_until(now, cooldown_ms)):
            return f"its quota is spent ({self.bar.error}); it is tried again in {math.ceil((end - now) / 60)} min"
        if self.balance and self.balance.remaining <= 0:
            return "its balance is used up"
        return None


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
