"""Books an outside agent's usage as it is reported. DSH's log would have neither its model nor its cost."""

import asyncio
from collections.abc import Awaitable, Callable

from ...backends import Progress, Text, Usage
from ...core.children.child import Child
from ...core.children.usage import Charge, Spend, Tokens
from ...core.errors import StoreError
from ...host.rpc import log_failure
from ..engine import Engine

_BOOKING_SECONDS = 1


class Meter:
    def __init__(self, engine: Engine, child: Child, cut_off: Callable[[], Awaitable[None]]) -> None:
        """The agent does not wait at the gate, so `cut_off` is called when its budget cannot be checked."""
        self._cut_off = cut_off
        self._engine = engine
        self._child = child
        self._unbooked: list[Usage] = []
        self._booking: asyncio.Task[None] | None = None

    def note(self, progress: Progress) -> None:
        if isinstance(progress, Usage):
            self._unbooked.append(progress)
        if not isinstance(progress, Text) and (self._booking is None or self._booking.done()):
            self._booking = asyncio.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        await self._engine.parts.prices.load()
        if not self._engine.budgets.over(self._child.id):
            return await self.flush()
        try:
            async with asyncio.timeout(_BOOKING_SECONDS):
                await self._write(end_of_turn=False)
        except (StoreError, TimeoutError):
            await self._cut_off()

    async def end_turn(self) -> None:
        """The agent's next figure will not cover this turn, so what was estimated stands."""
        await self.flush(end_of_turn=True)

    async def flush(self, *, end_of_turn: bool = False) -> None:
        """What cannot be written now stays for the next try."""
        if self._unbooked or end_of_turn:
            await self._engine.parts.prices.load()
            try:
                await self._write(end_of_turn=end_of_turn)
            except StoreError as error:
                log_failure("an agent's usage is not booked yet", error)

    async def _write(self, *, end_of_turn: bool) -> None:
        async with self._engine.ledger.write(durable=False):
            for usage in self._unbooked:
                self._book(usage)
            if end_of_turn:
                self._engine.store.accounts.keep_estimates(self._child.id)
        self._unbooked.clear()

    def _book(self, usage: Usage) -> None:
        engine, id_, template = self._engine, self._child.id, self._child.spec.template
        route = "/".join(filter(None, (template.backend, usage.model or template.model)))
        tokens = Tokens.of(usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)
        prices, charge = engine.parts.prices, Charge(route, tokens, engine.now(), "outside")
        if prices.is_configured(route):
            engine.ledger.book(id_, charge, prices.cost(charge))
        elif usage.cost is None:
            engine.ledger.book(id_, Charge(route, tokens, charge.at, "outside-estimate"), prices.cost(charge))
        else:
            engine.ledger.add_own(id_, Spend() - engine.store.accounts.withdraw_estimates(id_, route))
            engine.ledger.book(id_, charge, usage.cost)
