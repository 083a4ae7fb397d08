"""The one door to the service. Tools, the page, the API and the command use nothing else, bar `views`."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ..backends import Registry, Tool
from ..core.changes import Change as FileChange
from ..core.changes import Merge
from ..core.children.approvals import Approval
from ..core.children.child import Caller, Child
from ..core.children.usage import Spend
from ..core.config.models import Budget, Route
from ..core.delivery import room, transcript
from ..core.delivery.messages import Message
from ..core.delivery.reports import Outcome
from ..core.delivery.transcript import Utterance
from ..host.client import Host
from ..host.protocol import Configure, Configured
from ..host.rpc import Handler, Peer
from ..store import Store
from ..store.earlier import import_earlier
from .admission import BudgetSpent
from .approvals import Answerer
from .delegation import Delegation, Order
from .engine import Engine
from .fitting import Fitting, size_of
from .gate import Gate
from .hooks import Hooks, Offer
from .known_models import KnownModels
from .lookups import Lookups
from .messaging import Messaging
from .outside.route import Outside
from .parents import Mode, Parents, Waited
from .parts import Clock, Parts
from .prices import Prices
from .programs import Load, Programs
from .provider_events import ProviderEvents
from .reconciler.feed import Change
from .scopes import Standing
from .settings import Settings
from .stopping import Deletion, Stopping
from .views import Views
from .work import Work

__all__ = [
    "BudgetSpent",
    "Change",
    "Clock",
    "Deletion",
    "Lookups",
    "Mode",
    "Order",
    "Service",
    "Settings",
    "Standing",
    "Waited",
]


class Service:
    """A method takes a `key` where repeating it would do harm: the same key has its effect once."""

    def __init__(self, parts: Parts, offer: Offer) -> None:
        self._engine = engine = Engine(parts)
        self.settings = parts.settings
        self.views = Views(parts.store, lambda session: session in engine.sessions.open)
        self.lookups = Lookups(parts.host, parts.prices)
        self._delegation = Delegation(engine)
        self._stopping = Stopping(engine)
        self._messaging = Messaging(engine, self._stopping)
        self._parents = Parents(engine, self.views)
        self._programs = Programs(engine, self._stopping, self._parents)
        self._fitting = Fitting(engine)
        self._outside = Outside(engine, self._messaging)
        self._provider_events = ProviderEvents(engine)
        self._work = Work(parts.store, self.views, engine.isolating)
        self._configuring = asyncio.Lock()
        self._watching = asyncio.create_task(engine.scheduler.watch())
        self._recovering = asyncio.create_task(engine.isolating.recover())
        self.handlers: Mapping[str, Handler] = Hooks(engine, Gate(engine, self.views), self._outside, offer).handlers
        """For the bridge."""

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
        service = cls(Parts(home, host, store, settings, Prices(settings), clock, epoch, functions), offer)
        await service._programs.settle_abandoned()
        return service

    async def configure(self, edit: Configure) -> Configured:
        engine, settings = self._engine, self.settings
        async with self._configuring:
            if not settings.usable and edit.last_good is not None:
                await settings.apply(edit.last_good)
            # Only now, so that a provider that appeared since cannot make the last good configuration bad.
            await settings.registry.host_providers.connect(engine.host.call)
            await settings.apply(edit.config)
            if not settings.problems:
                await import_earlier(engine.store, engine.parts.home, await settings.catalog(None))
        if waiting := [session for session in engine.sessions.open if engine.store.children.any_busy(session)]:
            await engine.scheduler.review_queues(waiting)
            for child in (child for parent in waiting for child in engine.store.children.unfinished_below(parent)):
                engine.scheduler.poke(child.id)  # `stallSeconds` may have changed
        engine.feed.publish(Change("other"))
        return Configured(usable=settings.usable, problems=[str(problem) for problem in settings.problems])

    async def quiesce(self) -> None:
        """Do no more rounds. Call it before stopping DSH, or a round in flight would report that as a fault."""
        await self._engine.scheduler.close()

    async def close(self) -> None:
        self._watching.cancel()
        self._recovering.cancel()
        self._provider_events.close()
        await self._outside.close()
        await self._engine.close()

    # Children

    async def start(self, order: Order) -> Child:
        """Returns once the child has a session or a place in the queue."""
        return await self._delegation.start(order)

    async def send(self, child: Child, text: str, *, key: str, by_person: bool = False, planning: bool = False) -> None:
        """Give a child a new task, or add to the one that it has."""
        await self._messaging.send(child, text, key=key, by_person=by_person, planning=planning)

    async def ask_parent(self, session: str, question: str, *, key: str) -> None:
        await self._messaging.ask_parent(session, question, key=key)

    async def use_equipment(self, session: str, tool: str, arguments: str) -> str:
        """Run a child's function or its memory tool, on arguments in JSON."""
        return await self._engine.equipping.use(session, tool, arguments)

    async def interrupt(self, child: Child) -> list[Child]:
        """Returns, once it and all below it have stopped, the descendants that this reached."""
        return await self._stopping.interrupt(child)

    async def interrupt_all(self, parent: str) -> list[Child]:
        """The same for everything below a session, which itself goes on."""
        return await self._stopping.stop_below(parent)

    async def delete(self, parent: str, names: Sequence[str], *, key: str) -> Deletion:
        return await self._stopping.delete(parent, names, key=key)

    async def children(self, parent: str, newest: int = -1) -> list[Child]:
        """As `views.children`, after asking DSH which were archived."""
        children = self.views.children(parent, newest)
        # The host tells us when a session that is open here is archived.
        closed = [child for child in children if child.id not in self._engine.sessions.open]
        return self.views.children(parent, newest) if await self._engine.scheduler.survey(closed) else children

    async def find(self, parent: str, name: str) -> Child | None:
        if child := self.views.named(parent, name):
            await self._engine.scheduler.survey([child])
        return self.views.named(parent, name)

    async def transcript(self, child: Child) -> list[Utterance]:
        """Its own conversation, read without waking it."""
        if not (self._engine.store.cursors.has(child.id) or child.id in self._engine.sessions.open):
            return []
        return list(transcript.transcript(await self._engine.host.peek(child.id, transcript.FIELDS)))

    async def diff(self, child: Child) -> str:
        """What an isolated child has changed since its start or its last merge."""
        return (await self._work.diff(child)).decode(errors="backslashreplace")

    async def merge(self, child: Child, caller: Caller | None, *, key: str) -> Merge:
        """With the rights of `caller` or, without one, of the person who asks."""
        # No message may start a turn in the child while its files are read or written.
        async with self._engine.sessions.current(child.id):
            merge = await self._work.merge(self.views.child(child.id) or child, caller, key)
        self._engine.feed.publish(Change("log", child.id))
        return merge

    async def review(self, child: Child) -> tuple[list[FileChange], bytes]:
        """The files that `diff` is about, and the patch."""
        return await self._work.review(child)

    async def discard(self, child: Child) -> None:
        """Drop an isolated child's changes. Its next task starts from its parent's files of that time."""
        async with self._engine.sessions.current(child.id):
            await self._work.discard(self.views.child(child.id) or child)
        self._engine.feed.publish(Change("log", child.id))

    # Messages to a parent

    async def first_message(self, child: Child, key: str) -> Message:
        """What a foreground call returns."""
        return await self._parents.first_message(child, key)

    async def wait(
        self,
        parent: str,
        children: Sequence[Child],
        mode: Mode = "all",
        *,
        seconds: float | None = None,
        key: str | None = None,
        available: int = 0,
    ) -> Waited:
        """Until all or any of these have ended their task, or one asks or stalls.

        A session passes the `key` of its call, and the bytes that are `available` for the result.
        """
        return await self._parents.wait(parent, children, mode, seconds, key, available // room.LEAST_SHARE)

    async def acknowledge(self, messages: Iterable[Message]) -> None:
        """For a mailbox. A session does this by logging them."""
        await self._parents.acknowledge(messages)

    async def unacknowledge(self, messages: Iterable[Message]) -> None:
        """For a mailbox that learns that these did not arrive after all."""
        await self._parents.unacknowledge(messages)

    async def room(self, route: Route | None, calls: int = 1) -> int:
        """The bytes that each of so many calls may return to a model on this route."""
        return max(await self._fitting.room(route) // calls, room.LEAST_SHARE)

    async def fit(self, messages: Sequence[Message], route: Route | None, calls: int = 1) -> list[Message]:
        """The messages, cut so that together they fit `room`."""
        if sum(map(size_of, messages)) * calls <= room.ALWAYS_FITS:
            return list(messages)
        return self._fitting.fit(messages, max(await self.room(route, calls), len(messages) * room.LEAST_SHARE))

    def fit_within(self, messages: Sequence[Message], available: int) -> list[Message]:
        """The first of the messages, cut so that together they take no more bytes than this."""
        return self._fitting.fit(messages, available)

    # Parents that a program owns

    def set_cap(self, cap: Budget | None) -> None:
        """The budget for all that this DSH does."""
        self._engine.budgets.set_cap(cap)

    async def take_approvals(self, answerer: Answerer | None) -> None:
        """Once: approvals and questions go to `answerer`, and those that get no yes are kept for `totals`."""
        await self._engine.approvals.take(answerer)

    def totals(self) -> tuple[Spend, Sequence[Approval]]:
        """All that this DSH has spent and was denied. It can be read after `close`."""
        return self._engine.ledger.spent, self._engine.approvals.denied

    async def open_mailbox(self, caller: Caller, task: str = "") -> None:
        """Make Python code the parent of the children that it starts as `caller`, and of those that it had."""
        await self._programs.open_mailbox(caller, task)

    async def begin_run(self, session: str, task: str, cwd: str, route: Route) -> None:
        """Before its prompt: follow a new session from its first request on."""
        await self._programs.begin_run(session, task, cwd, route)

    async def resume_run(self, session: str, route: Route, load: Load, *, finish: bool) -> None:
        """The same for one that has run before. With `finish`, the work that its end stopped goes on."""
        await self._programs.resume_run(session, route, load, finish=finish)

    async def pause(self, mailbox: str, children: Sequence[Child]) -> None:
        """Stop them until the mailbox is next opened, or they are ordered again."""
        await self._stopping.pause(mailbox, [child.id for child in children])

    async def end_run(self, session: str, outcome: Outcome) -> None:
        """Stop a run or a mailbox and all below it, so that nothing spends or is left as working."""
        await self._programs.end(session, outcome)

    # News

    def listen(self, listener: Callable[[Change], None]) -> Callable[[], None]:
        """Be told of each commit. Returns the undo."""
        return self._engine.feed.listen(listener)
