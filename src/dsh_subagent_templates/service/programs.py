"""The trees that a program owns: it begins and ends them, and a later process may take one up again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache

from ..core.children import lifecycle
from ..core.children.accounts import Stop
from ..core.children.child import Caller, Child
from ..core.children.lifecycle import ChildState, Trigger
from ..core.children.run_ids import PROGRAM_PREFIX, is_named
from ..core.config.models import Route
from ..core.delivery.fold import Fold
from ..core.delivery.messages import State
from ..core.delivery.reports import Outcome
from ..core.delivery.results import Reporter
from ..core.errors import CallError, HostError, StoreError
from ..host.rpc import log_failure
from ..store.cursors import Cursor
from ..store.runs import Run
from . import pausing
from .engine import Engine
from .history import short_id
from .parents import Parents
from .specs import Specs
from .stopping import Stopping

Load = Callable[[], Awaitable[object]]
"""Has DSH open the session, which takes its lock."""
_TASK_CHARS = 2000


@dataclass
class Programs:
    _engine: Engine
    _stopping: Stopping
    _parents: Parents

    async def open_mailbox(self, caller: Caller, task: str) -> None:
        engine, id_ = self._engine, caller.id
        async with engine.ledger.write(durable=False):
            if earlier := engine.store.runs.get(id_):
                self._take(earlier, caller.root, None)
            else:
                self._add(Run(id_, "program", task[:_TASK_CHARS], caller.root, engine.now()))
        if is_named(id_):
            engine.ledger.spent += engine.store.accounts.get(id_).total  # a restart must not renew a cap
        engine.scheduler.add_mailbox(id_)
        self._follow(id_)
        if earlier:
            await self._catch_up(id_)
        if earlier and is_named(id_):
            async with engine.ledger.write():
                pausing.resume_below(engine, id_)

    async def begin_run(self, session: str, task: str, cwd: str, route: Route) -> None:
        engine = self._engine
        await self._check_price(session, route)
        async with engine.ledger.write(durable=False):
            self._add(Run(session, "run", task[:_TASK_CHARS], cwd, engine.now()))
        self._follow(session)

    async def resume_run(self, session: str, route: Route, load: Load, *, finish: bool) -> None:
        engine, store = self._engine, self._engine.store
        await self._check_price(session, route)
        async with engine.ledger.write(durable=False):
            if (run := store.runs.get(session)) is None:
                raise CallError(f"Run {short_id(session)} has been pruned. Start a new one.")
            stop = store.accounts.get(session).stop
            # The person's message lifts this stop, so that no waiting result starts a turn ahead of it.
            self._take(run, run.cwd, Stop(done=True))
        try:
            await load()
        except HostError as error:
            async with engine.ledger.write(durable=False):
                store.runs.restore(run)
                self._set_stop(session, stop)
            raise CallError(
                f"Run `{short_id(session)}` cannot be opened: {error}\n"
                "If the web app has its session open, go on with it there, or stop that first."
            ) from None
        self._follow(session)
        await self._catch_up(session)
        async with engine.ledger.write():
            account = store.accounts.get(session)
            account.below_before_task = account.below  # a person speaks, which renews `treeBudget`
            store.accounts.put(session, account)
            if finish:
                pausing.resume_below(engine, session)
            pausing.keep_stopped(engine, session, itself=False)
            # It may still expect results of those that stay stopped, so it is told where they stand.
            if store.children.count(session, ChildState.STOPPED) and (cursor := store.cursors.get(session)):
                cursor.fold.was_stopped = True
                store.cursors.put(session, cursor)

    async def end(self, session: str, outcome: Outcome) -> None:
        engine = self._engine
        stop = engine.store.accounts.get(session).stop
        try:
            await self._stopping.pause(session, [session])
        finally:
            engine.budgets.remove_top(session)
            async with engine.ledger.write(durable=False):
                engine.store.runs.end(session, stop.outcome if stop else outcome, engine.now())
        if engine.scheduler.is_mailbox(session) and not is_named(session):
            await self._parents.acknowledge(engine.store.outbox.undelivered(session))
        await engine.isolating.tidy_below(session)

    async def settle_abandoned(self) -> None:
        """Nothing takes the place of a killed program that had no id, so its children would work for ever."""
        engine = self._engine
        try:
            if self._abandoned():
                async with engine.ledger.write(durable=False):
                    for child in self._abandoned():
                        self._settle(child)
        except StoreError as error:
            log_failure("settling the children of a killed program", error)

    def _abandoned(self) -> list[Child]:
        store = self._engine.store
        lives, run_of = cache(store.leases.lives), cache(store.runs.get)
        dead = (store.children.get(one.id) for one in store.children.active() if one.holder and not lives(one.holder))
        return [
            child
            for child in dead
            if child and child.top.startswith(PROGRAM_PREFIX) and (run := run_of(child.top))
            if run.holder == child.holder  # or a person has taken it over since
        ]

    def _settle(self, child: Child) -> None:
        store, ledger = self._engine.store, self._engine.ledger
        account, fold = store.accounts.get(child.id), store.cursors.fold(child.id)
        stop = account.stop or Stop()
        if child.state in lifecycle.BUSY:
            outcome: Outcome = stop.outcome if account.stop else "restart"
            report = Reporter(child.spec, fold, account).report(outcome, stop.cause, fold.active_at or 0)
            store.answers.put(child.id, report)
        account.stop = Stop(stop.outcome, stop.cause, child.state, cut=True, done=True)
        store.accounts.put(child.id, account)
        ledger.apply(child.id, Trigger.STOP)
        ledger.apply(child.id, Trigger.HALTED)
        store.children.set_holder(child.id, str(child.holder))  # it has never run here
        ledger.settle(store.outbox.undelivered(child.top), State.SEEN)

    def _add(self, run: Run) -> None:
        store = self._engine.store
        store.runs.add(replace(run, holder=self._engine.parts.epoch))
        store.cursors.put(run.session, Cursor(0, Fold()))

    def _take(self, run: Run, cwd: str, stop: Stop | None) -> None:
        """Within a write, so that of two processes only one gets it."""
        engine, store, name = self._engine, self._engine.store, short_id(run.session)
        if store.leases.lives(run.holder):
            other = ", or choose another run id" if is_named(run.session) else ", and try again"
            raise CallError(f"Run `{name}` is in use by another process. Let that one end or stop it{other}.")
        if run.cwd != cwd and store.children.is_parent(run.session):
            raise CallError(f"Run `{name}` belongs to the folder {run.cwd}. Start there, or choose another run id.")
        store.runs.reopen(run.session, cwd, engine.parts.epoch, engine.now())
        self._set_stop(run.session, stop)

    def _set_stop(self, session: str, stop: Stop | None) -> None:
        account = self._engine.store.accounts.get(session)
        account.stop = stop
        self._engine.store.accounts.put(session, account)

    def _follow(self, session: str) -> None:
        self._engine.budgets.add_top(session)
        self._engine.scheduler.poke(session)

    async def _catch_up(self, session: str) -> None:
        """A stop that the last process did not live to finish must end before anything can undo it."""
        await self._engine.scheduler.take_over(session)
        await self._stopping.until_quiet(session)

    async def _check_price(self, session: str, route: Route) -> None:
        engine = self._engine
        await Specs(engine).check_prices("This run", [bound.budget for bound in engine.budgets.over(session)], [route])
