"""Tokens and dollars."""

from dataclasses import dataclass
from operator import add, not_, sub
from typing import Annotated, Literal, Self

from pydantic import Field

from ..config.models import Price
from ..stored import Stored

Purpose = Literal["step", "compaction", "workflow", "outside", "outside-estimate", "estimate"]
"""An `estimate` stands for tokens that the provider did not report, an `outside-estimate` only for their price."""
_Rare = Annotated[int, Field(exclude_if=not_)]


class Tokens(Stored):
    """`input` includes the tokens that were read from a cache or written to one."""

    input: int = 0
    output: int = 0
    cache_read: _Rare = 0
    cache_write: _Rare = 0

    @classmethod
    def of(cls, fresh: int, output: int, cache_read: int, cache_write: int) -> Self:
        """From counts that keep cached input apart, as DSH and the backends give them."""
        return cls(
            input=fresh + cache_read + cache_write, output=output, cache_read=cache_read, cache_write=cache_write
        )

    @property
    def fresh(self) -> int:
        return self.input - self.cache_read - self.cache_write

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: Self) -> "Tokens":
        return Tokens(**{key: count + vars(other)[key] for key, count in vars(self).items()})

    def dollars(self, price: Price) -> float:
        read = price.input if price.cache_read is None else price.cache_read
        write = price.input if price.cache_write is None else price.cache_write
        inputs = self.fresh * price.input + self.cache_read * read + self.cache_write * write
        return (inputs + self.output * price.output) / 1e6


@dataclass(frozen=True)
class Charge:
    """What one model request used."""

    route: str
    tokens: Tokens
    at: float
    purpose: Purpose = "step"


@dataclass(frozen=True, slots=True)
class Spend:
    """A sum over requests."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    steps: int = 0
    dollars: float = 0
    """Of the requests whose price is known."""
    unpriced: int = 0
    """How many have none."""
    estimated: int = 0
    """How many of the tokens are our estimate."""

    @classmethod
    def of(cls, tokens: Tokens, cost: float | None, *, estimated: bool = False) -> Self:
        counts = tokens.input, tokens.output, tokens.cache_read, tokens.cache_write
        return cls(*counts, 0, cost or 0, int(cost is None), tokens.total * estimated)

    @property
    def tokens(self) -> Tokens:
        return Tokens(input=self.input, output=self.output, cache_read=self.cache_read, cache_write=self.cache_write)

    @property
    def cost(self) -> float | None:
        """None if any price is unknown, since a part must not pass for the whole."""
        return None if self.unpriced > 0 else abs(round(self.dollars, 12))

    def __add__(self, other: Self) -> "Spend":
        return Spend(*map(add, self._counts(), other._counts()))

    def __sub__(self, other: Self) -> "Spend":
        return Spend(*map(sub, self._counts(), other._counts()))

    def _counts(self) -> tuple[float, ...]:
        tokens = self.input, self.output, self.cache_read, self.cache_write
        return *tokens, self.steps, self.dollars, self.unpriced, self.estimated


def about(estimated: object) -> str:
    """What stands before a sum that holds an estimate."""
    return "~" if estimated else ""


def money(dollars: float | None) -> str:
    """Two significant digits at least, so that a small cost does not read as none."""
    if dollars is None:
        return "cost unknown"
    digits = next((n for n in range(2, 10) if dollars >= 10 ** (1 - n)), 9) if dollars else 2
    return f"${dollars:,.{digits}f}"
