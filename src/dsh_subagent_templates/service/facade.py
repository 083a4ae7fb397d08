"""The door to the service for a process that has a DSH. It wires the parts, and groups what callers may ask."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ..backends import Registry, Tool
from ..core.children.approvals import Approval
from ..core.children.child import Child
from ..core.children.usage import Spend
from ..host.client import Host
from ..host.protocol import Configure, Configured
from ..host.rpc import Peer
from ..store import Store
from ..store.earlier import import_earlier
from .commands.admission import Admission, BudgetSpent
from .commands.backlogs import Backlogs
from .commands.find import Finding
from .commands.merge import Merging
from .commands.order import Order
from .commands.resume import Resuming
from .commands.runs import Runs
from .commands.send import Sending
from .commands.specs import Specs
from .commands.start import Starting
from .commands.stop import Deletion, Stopping
from .commands.successors import Successors
from .commands.wait import Mode, Waited, Waiting
from .ledger import Ledger, Update
from .ledger.budgets import Budgets
from .outside.agent import OutsideChild
from .outside.export import Exports
from .outside.meter import Meter
from .outside.provider_events import ProviderEvents
from .outside.route import Outside
from .processes import Clock, Processes
from .reconciler.provisioning import Provisioning
from .reconciler.reader import Reader
from .reconciler.scheduler import Scheduler
from .reconciler.sessions import Sessions
from .reconciler.stops import Stops
from .reconciler.timers import Timers
from .reconciler.unloading import Unloading
from .requests.approvals import Approvals
from .requests.check import Checks
from .requests.failover import Failover
from .requests.gate import Gate
from .requests.handlers import Handlers, Offer
from .requests.notes import Notes
from .requests.renewals import Renewals
from .requests.scope import Role, Scopes
from .requests.servers import Servers
from .requests.waits import ProviderWaits
from .resources.balances import Balances
from .resources.checker import Checker
from .resources.checkouts import ChildCheckouts
from .resources.context_room import ContextRoom
from .resources.equipment import Equipping
from .resources.known_models import KnownModels
from .resources.lookups import Lookups
from .resources.prices import Prices
from .resources.routes import Routing
from .resources.schema_checks import SchemaChecks
from .resources.settings import Settings
from .resources.surroundings import Surroundings
from .views import Views

__all__ = [
    "BudgetSpent",
    "Clock",
    "Deletion",
    "Lookups",
    "Mode",
    "Order",
    "Role",
    "Service",
    "Settings",
    "Update",
    "Waited",
]


class Children:
    def __init__(self, starting: Starting, finding: Finding, stopping: Stopping, equipping: Equipping) -> None:
        self.start = starting.start
        self.of, self.find, self.transcript = finding.children, finding.named, finding.transcript
        self.interrupt, self.stop_all, self.pause = stopping.interrupt, stopping.stop_all, stopping.pause
        self.delete = stopping.delete
        self.use_equipment = equipping.use


class Mail:
    def __init__(self, sending: Sending, waiting: Waiting, room: ContextRoom) -> None:
        self.send, self.ask_parent = sending.send, sending.ask_parent
        self.first_message, self.wait = waiting.first_message, waiting.wait
        self.acknowledge, self.unacknowledge = waiting.acknowledge, waiting.unacknowledge
        self.room, self.fit, self.fit_within = room.for_call, room.fit_for_call, room.fit


class Service:
    """A method takes a `key` where repeating it would do harm: the same key has its effect once."""

    def __init__(
        self,
        host: Host,
        store: Store,
        settings: Settings,
        epoch: str,
        offer: Offer,
        clock: Clock,
        functions: Mapping[str, Tool],
    ) -> None:
        open_sessions: set[str] = set()
        processes = Processes(store.leases, clock, epoch, open_sessions)
        ledger = Ledger(store, processes, lambda: settings.config.max_active_subagents)
        budgets, views = Budgets(store, ledger, settings, processes), Views(store, processes)

        prices, schemas, room = Prices(settings), SchemaChecks(), ContextRoom(host, store)
        checkouts, equipping = ChildCheckouts(store, ledger), Equipping(host, store, settings, functions)
        balances = Balances(host, store, ledger, settings, clock.wall)
        routing = Routing(host, store, ledger, settings, balances, clock.wall)

        reader = Reader(host, store, ledger, processes, prices, schemas, checkouts)
        sessions = Sessions(host, store, ledger, settings, clock, reader, open_sessions)
        surroundings = Surroundings(store.home, host.call, checkouts)
        checker = Checker(store, checkouts, surroundings)
        provisioning = Provisioning(host, store, ledger, sessions, routing, checkouts, surroundings, checker)
        stops = Stops(host, store, ledger, sessions, provisioning, checkouts)
        timers, unloading = Timers(store, ledger, settings, budgets, clock), Unloading(host, store, sessions)
        scheduler = Scheduler(host, store, ledger, processes, sessions, provisioning, stops, timers, unloading)

        approvals, waits = Approvals(host, store, ledger), ProviderWaits(store, ledger, settings, clock, sessions)
        failover = Failover(store, settings, clock, routing, waits)
        admission, resuming = Admission(store, settings, budgets), Resuming(store, settings, budgets)
        specs = Specs(host, store, settings, budgets, prices, routing, checkouts, equipping, sessions, approvals)
        stopping = Stopping(store, ledger, sessions, provisioning)
        sending = Sending(store, ledger, settings, sessions, admission, stopping)
        successors = Successors(settings, specs)
        starting = Starting(
            store, ledger, prices, sessions, provisioning, scheduler, specs, successors, admission, resuming
        )

        def meter(child: Child) -> Meter:
            return Meter(store, ledger, budgets, prices, child)

        def agent(child: Child) -> OutsideChild:
            parts = (
                host,
                store,
                ledger,
                settings.registry,
                schemas,
                checkouts,
                surroundings,
                equipping,
                approvals,
                sending,
            )
            return OutsideChild(*parts, meter(child), child)

        outside = Outside(store, unloading, Exports(host, store, ledger.feed, settings.registry, schemas), agent)
        scopes = Scopes(
            store, settings, budgets, scheduler, checkouts, surroundings, equipping, failover, waits, ledger
        )
        notes = Notes(store, budgets, views, Renewals(store, checkouts, checker), waits)
        gate = Gate(store, ledger, budgets, prices, room, checkouts, sessions, stops, waits, failover, notes)
        requests = Handlers(store, ledger.feed, sessions, scheduler, equipping, scopes, prices, offer)
        ledger.feed.listen(lambda update: failover.forget(update.child.id) if update.child else None)

        self.settings, self.views, self.lookups = settings, views, Lookups(host, prices)
        self.children = Children(starting, Finding(host, store, sessions, scheduler), stopping, equipping)
        self.mail = Mail(sending, Waiting(store, ledger, settings, sessions, views), room)
        self.runs = Runs(
            host,
            store,
            ledger,
            processes,
            budgets,
            sessions,
            scheduler,
            checkouts,
            surroundings,
            specs,
            stopping,
            resuming,
        )
        self.checkouts = Merging(store, ledger, processes, checkouts, checker, sessions.current)
        self.backlogs = Backlogs(store, ledger, specs, checkouts, surroundings, checker)
        self.listen, self.set_cap, self.take_approvals = ledger.feed.listen, budgets.set_cap, approvals.take
        self.quiesce = scheduler.close
        """Do no more rounds. Call it before stopping DSH, or a round in flight would report that as a fault."""
        checks = Checks(store, ledger, sessions, surroundings, checker)
        served = requests.table(gate, checks, Servers(store, settings, stops))
        self.handlers = served | outside.handlers | approvals.handlers
        """For the bridge."""

        self._host, self._store, self._ledger, self._scheduler = host, store, ledger, scheduler
        self._approvals, self._configuring = approvals, asyncio.Lock()
        self._background = [asyncio.create_task(scheduler.watch()), asyncio.create_task(checkouts.recover())]
        self._closers = (
            ProviderEvents(store, ledger.feed, settings.registry).close,
            outside.close,
            scheduler.close,
            schemas.close,
            surroundings.close,
        )

    @classmethod
    async def open(
        cls,
        peer: Peer,
        home: Path,
        epoch: str,
        registry: Registry,
        overrides: Mapping[str, Any],
        offer: Offer,
        clock: Clock,
        functions: Mapping[str, Tool],
    ) -> Self:
        """`offer` says which of our tools a session gets."""
        host = Host(peer)
        store, settings = await Store.open(home), Settings(home, registry, overrides, KnownModels(host.routes))
        store.leases.hold(epoch)
        service = cls(host, store, settings, epoch, offer, clock, functions)
        await service.runs.settle_abandoned()
        return service

    async def configure(self, edit: Configure) -> Configured:
        settings = self.settings
        async with self._configuring:
            if not settings.usable and edit.last_good is not None:
                await settings.apply(edit.last_good)
            # Only now, so that a provider that appeared since cannot make the last good configuration bad.
            await settings.registry.host_providers.connect(self._host.call)
            await settings.apply(edit.config)
            if not settings.problems:
                await import_earlier(self._store, settings.home, await settings.catalog(None))
        await self._scheduler.apply_settings()
        self._ledger.feed.publish(Update("other"))
        return Configured(usable=settings.usable, problems=[str(problem) for problem in settings.problems])

    def totals(self) -> tuple[Spend, Sequence[Approval]]:
        """All that this DSH has spent and was denied. It can be read after `close`."""
        return self._ledger.spent, self._approvals.denied

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        for close in self._closers:
            await close()
        self._store.close()
