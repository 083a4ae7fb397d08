"""Books an outside agent's usage as it is reported. DSH's log would have neither its model nor its cost."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ...backends import Progress, Text, Usage
from ...core.children.child import Child
from ...core.children.usage import Charge, Spend, Tokens
from ...core.errors import StoreError
from ...host.rpc import log_failure
from ...store import Store
from ..ledger import Ledger, Transaction
from ..ledger.budgets import Budgets
from ..resources.prices import Prices

_BOOKING_SECONDS = 1
_UNREPORTED = "unknown"
"""The route of a turn for which the agent has given no usage."""


@dataclass
class Meter:
    _store: Store
    _ledger: Ledger
    _budgets: Budgets
    _prices: Prices
    _child: Child
    cut_off: Callable[[], Awaitable[None]] | None = None
    """Ends the agent's turn when its budget cannot be checked, since an outside agent does not wait at the gate."""
    _unbooked: list[Usage] = field(default_factory=list)
    _booking: asyncio.Task[None] | None = None
    _accounted: bool = False
    """The turn has a figure, or stands in the books as unknown."""

    async def begin_turn(self, *, counts: bool) -> None:
        """An agent that reports no usage has not worked for free, so its turn is booked at an unknown cost."""
        self._accounted = False
        if not counts:
            await self._book_unknown()

    def note(self, progress: Progress) -> None:
        if isinstance(progress, Usage):
            self._unbooked.append(progress)
            self._accounted = True
        if not isinstance(progress, Text) and (self._booking is None or self._booking.done()):
            self._booking = asyncio.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        await self._prices.load()
        if not self._budgets.over(self._child.id):
            return await self.flush()
        try:
            async with asyncio.timeout(_BOOKING_SECONDS):
                await self._write(end_of_turn=False)
        except (StoreError, TimeoutError):
            if self.cut_off:
                await self.cut_off()

    async def end_turn(self, *, answered: bool) -> None:
        """The agent's next figure will not cover this turn, so what was estimated stands."""
        if answered and not self._accounted:
            await self._book_unknown()
        await self.flush(end_of_turn=True)

    async def _book_unknown(self) -> None:
        self._accounted = True
        with contextlib.suppress(StoreError):
            async with self._ledger.write(durable=False) as writing:
                writing.accounts.book(
                    self._child.id, Charge(_UNREPORTED, Tokens(), writing.now, "outside-estimate"), None
                )

    async def flush(self, *, end_of_turn: bool = False) -> None:
        """What cannot be written now stays for the next try."""
        if self._unbooked or end_of_turn:
            await self._prices.load()
            try:
                await self._write(end_of_turn=end_of_turn)
            except StoreError as error:
                log_failure("an agent's usage is not booked yet", error)

    async def _write(self, *, end_of_turn: bool) -> None:
        async with self._ledger.write(durable=False) as writing:
            for usage in self._unbooked:
                self._book(writing, usage)
            if end_of_turn:
                self._store.accounts.keep_estimates(self._child.id)
        self._unbooked.clear()

    def _book(self, writing: Transaction, usage: Usage) -> None:
        id_, template = self._child.id, self._child.spec.template
        route = "/".join(filter(None, (template.backend, usage.model or template.model)))
        tokens = Tokens.of(usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)
        prices, charge = self._prices, Charge(route, tokens, writing.now, "outside")
        writing.accounts.add(id_, Spend() - self._store.accounts.withdraw_estimates(id_, _UNREPORTED))
        if prices.is_configured(route):
            writing.accounts.book(id_, charge, prices.cost(charge))
        elif usage.cost is None:
            writing.accounts.book(id_, Charge(route, tokens, charge.at, "outside-estimate"), prices.cost(charge))
        else:
            writing.accounts.add(id_, Spend() - self._store.accounts.withdraw_estimates(id_, route))
            writing.accounts.book(id_, charge, usage.cost)
