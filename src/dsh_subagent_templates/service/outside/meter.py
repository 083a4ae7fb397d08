"""Books an outside agent's usage as it is reported. DSH's log would have neither its model nor its cost."""

import asyncio

from ...backends import Usage
from ...core.children.child import Child
from ...core.children.usage import Charge, Spend, Tokens
from ...core.errors import StoreError
from ...host.rpc import log_failure
from ..engine import Engine


class Meter:
    def __init__(self, engine: Engine, child: Child) -> None:
        self._engine = engine
        self._child = child
        self._unbooked: list[Usage] = []
        self._booking: asyncio.Task[None] | None = None

    def add(self, usage: Usage) -> None:
        self._unbooked.append(usage)
        if self._booking is None or self._booking.done():
            self._booking = asyncio.create_task(self.flush())

    async def end_turn(self) -> None:
        """The agent's next figure will not cover this turn, so what was estimated stands."""
        await self.flush(end_of_turn=True)

    async def flush(self, *, end_of_turn: bool = False) -> None:
        """What cannot be written now stays for the next try."""
        engine = self._engine
        if not (self._unbooked or end_of_turn):
            return
        await engine.parts.prices.load()
        try:
            async with engine.ledger.write(durable=False):
                for usage in self._unbooked:
                    self._book(usage)
                if end_of_turn:
                    engine.store.accounts.keep_estimates(self._child.id)
            self._unbooked.clear()
        except StoreError as error:
            log_failure("an agent's usage is not booked yet", error)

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
