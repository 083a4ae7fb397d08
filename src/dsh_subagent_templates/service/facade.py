"""Puts the parts of the service together."""

from pathlib import Path

from ..host.client import Host
from ..store import Store
from .delegation import Delegation
from .management import Management
from .reconciler.feed import Feed
from .reconciler.ledger import Ledger
from .reconciler.scheduler import Delivery
from .reconciler.sessions import Exchange
from .requests import Steps
from .routing.balances import Balances
from .routing.failover import Failover
from .routing.routes import Routing
from .schema_checks import Answers
from .settings import Settings


class Service:
    """What the tools, the panel and the Python API act through."""

    def __init__(self, home: Path, host: Host, store: Store, settings: Settings) -> None:
        self.home = home
        self.host = host
        self.store = store
        self.settings = settings
        self.feed = feed = Feed()
        self.answers = Answers()
        ledger = Ledger(store, settings, feed)
        routing = Routing(host, store, settings, Balances(home, host, store, settings))
        self.exchange = exchange = Exchange(host, store, ledger, settings, self.answers)
        self.delivery = delivery = Delivery(host, store, ledger, feed, exchange, routing)
        self.delegation = Delegation(host, store, settings, ledger, feed, exchange, delivery, routing)
        self.management = Management(host, store, settings, ledger, feed, exchange, delivery, self.delegation)
        self.failover = Failover(store, routing)
        self.steps = Steps(host, store, settings, feed, exchange, delivery, self.failover)

    async def close(self) -> None:
        await self.delivery.workers.close()
        await self.answers.close()
        self.store.close()
