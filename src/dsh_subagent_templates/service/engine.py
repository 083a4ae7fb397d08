"""Puts the reconciler together."""

from .approvals import Approvals
from .equipping import Equipping
from .parts import Parts
from .reconciler.budgets import Budgets
from .reconciler.halting import Halting
from .reconciler.isolating import Isolating
from .reconciler.ledger import Ledger
from .reconciler.provisioning import Provisioning
from .reconciler.reader import Reader
from .reconciler.scheduler import Scheduler
from .reconciler.sessions import Sessions
from .reconciler.unloading import Unloading
from .reconciler.vigil import Vigil
from .routing.balances import Balances
from .routing.failover import Failover
from .routing.routes import Routing
from .schema_checks import SchemaChecks


class Engine:
    """What the files of this package act through. It stays inside the package."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.host = host = parts.host
        self.store = store = parts.store
        self.settings = settings = parts.settings
        self.feed = parts.feed
        self.equipping = Equipping(parts)
        self.schemas = SchemaChecks()
        self.routing = Routing(host, store, settings, Balances(parts.home, host, store, settings, self.now), self.now)
        self.failover = Failover(store, self.routing, self.now)
        self.ledger = ledger = Ledger(parts)
        self.approvals = Approvals(parts, ledger)
        self.budgets = Budgets(parts, ledger)
        self.isolating = isolating = Isolating(parts.home, store)
        self.sessions = sessions = Sessions(parts, ledger, Reader(parts, ledger, self.schemas, isolating))
        self.provisioning = Provisioning(parts, ledger, sessions, self.routing, isolating)
        self.halting = Halting(parts, ledger, sessions, self.provisioning, isolating)
        vigil = Vigil(parts, ledger, self.budgets)
        self.unloading = Unloading(parts, sessions)
        self.scheduler = Scheduler(parts, ledger, sessions, self.provisioning, self.halting, vigil, self.unloading)
        self.feed.listen(lambda change: self.failover.forget(change.child.id) if change.child else None)

    def now(self) -> float:
        return self.parts.clock.wall()

    async def close(self) -> None:
        await self.scheduler.close()
        await self.schemas.close()
        self.store.close()
