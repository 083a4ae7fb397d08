"""The only writer of the store."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ...core.children.usage import Spend
from ...core.life.budget import Bound
from ...store import Store
from ...store.transaction import atomically
from ..processes import Processes
from .feed import Feed, Update
from .transaction import Transaction

__all__ = ["Feed", "Ledger", "Transaction", "Update"]


@dataclass
class Ledger:
    _store: Store
    _processes: Processes
    _slots: Callable[[], int] = lambda: 0
    """How many children of one parent may work at once."""
    feed: Feed = field(default_factory=Feed)
    spent: Spend = field(default_factory=Spend)
    """All that this process has booked."""
    bounds: Callable[[str], list[Bound]] = lambda _: []
    """The budgets that cover a session. `Budgets` sets this."""

    @asynccontextmanager
    async def write(self, *, durable: bool = True) -> AsyncIterator[Transaction]:
        """One transaction, whose body must not await. Listeners hear of its changes after the commit."""
        async with atomically(self._store.sql, durable=durable):
            writing = Transaction(self._store, self._processes, self._slots, self.bounds)
            yield writing
            writing.finish()
        self.spent += writing.accounts.booked
        for update in writing.updates:
            self.feed.publish(update)
