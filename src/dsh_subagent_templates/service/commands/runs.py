"""The trees that a program owns: it begins and ends them, and a later process may take one up again."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache

from ...core.children.child import Caller, Child
from ...core.children.run_ids import PROGRAM_PREFIX, is_named, short_id
from ...core.config.models import Route
from ...core.errors import CallError, HostError, StoreError
from ...core.life import states
from ...core.life.reports import Outcome
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...core.log.fold import Fold
from ...core.messages.message import State
from ...host.client import Host
from ...host.rpc import log_failure
from ...store import Store
from ...store.cursors import Cursor
from ...store.runs import RunRecord
from ..ledger import Ledger, Transaction
from ..ledger.budgets import Budgets
from ..processes import Processes
from ..reconciler.scheduler import Scheduler
from ..reconciler.sessions import Sessions
from ..resources.checkouts import ChildCheckouts
from ..resources.surroundings import Surroundings
from .resume import Resuming
from .specs import Specs
from .stop import Stopping

_TASK_CHARS = 2000
_TITLE_CHARS = 60


@dataclass
class Runs:
    _host: Host
    _store: Store
    _ledger: Ledger
    _processes: Processes
    _budgets: Budgets
    _sessions: Sessions
    _scheduler: Scheduler
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    _specs: Specs
    _stopping: Stopping
    _resuming: Resuming

    async def label(self, session: str, task: str) -> None:
        """DSH lists the session that stands in for a program, and has no message of it to make a title from."""
        words = "".join(it if it.isprintable() else " " for it in task[:_TITLE_CHARS]).strip()
        await self._host.set_title(session, f"Run: {words or 'A program'}")

    async def open_mailbox(self, caller: Caller, task: str = "", *, renews: bool = False) -> None:
        """Make Python code the parent of the children that it starts as `caller`, and of those that it had.

        With `renews`, the caps and `treeBudget` count from now if the run had come to an end. A kill renews nothing.
        """
        id_ = caller.id
        async with self._ledger.write(durable=False) as writing:
            if earlier := self._store.runs.get(id_):
                self._take(earlier, caller.root, writing.now)
                writing.apply(id_, Trigger.RESUMED)
                if renews and earlier.outcome:
                    writing.tasks.give(id_, f"renewed-{uuid.uuid4()}")
            else:
                self._add(RunRecord(id_, "program", task[:_TASK_CHARS], caller.root, writing.now))
        if is_named(id_):
            used = self._store.accounts.get(id_).tally(self._processes.steady) - self._store.tasks.latest(id_).given
            self._ledger.spent += used.total  # a restart must not renew a cap
        self._sessions.mailboxes.add(id_)
        self._follow(id_)
        if earlier:
            await self._catch_up(id_)
        if earlier and is_named(id_):
            async with self._ledger.write() as writing:
                self._resuming.resume_below(writing, id_)

    async def begin(self, session: str, task: str, cwd: str, route: Route) -> None:
        """Before its prompt: follow a new session from its first request on."""
        await self._check_price(session, route)
        async with self._ledger.write(durable=False) as writing:
            self._add(RunRecord(session, "run", task[:_TASK_CHARS], cwd, writing.now))
        self._follow(session)

    async def continue_paused(self, session: str) -> None:
        """Let all below the session go on that a shared budget has stopped, if that budget is renewed."""
        async with self._ledger.write() as writing:
            for child in self._store.children.below(session):
                self._resuming.resume(writing, child.id)

    async def resume(self, session: str, route: Route, load: Callable[[], Awaitable[object]], *, finish: bool) -> None:
        """The same for a session that has run before. With `finish`, the work that its end stopped goes on.

        `load` has DSH open the session, which takes its lock.
        """
        store = self._store
        await self._check_price(session, route)
        async with self._ledger.write(durable=False) as writing:
            if (run := store.runs.get(session)) is None:
                raise CallError(f"Run {short_id(session)} has been pruned. Start a new one.")
            was_muted = store.lives.get(session).muted
            self._take(run, run.cwd, writing.now)
            writing.apply(
                session, Trigger.MUTED
            )  # so that no waiting result starts a turn ahead of the person's message
        try:
            await load()
        except HostError as error:
            async with self._ledger.write(durable=False) as writing:
                store.runs.update(run)
                writing.unmute([] if was_muted else [session])
            raise CallError(
                f"Run `{short_id(session)}` cannot be opened: {error}\n"
                "If the web app has its session open, go on with it there, or stop that first."
            ) from None
        self._follow(session)
        await self._catch_up(session)
        async with self._ledger.write() as writing:
            writing.apply(session, Trigger.RESUMED)
            writing.tasks.give(
                session, f"resumed-{self._processes.epoch}"
            )  # a person speaks, which renews `treeBudget`
            if finish:
                self._resuming.resume_below(writing, session)
            writing.keep_stopped(session, itself=False)
            if store.children.count(session, SessionState.STOPPED):
                writing.apply(session, Trigger.CHILDREN_STOPPED)

    async def end(self, session: str, outcome: Outcome) -> None:
        """Stop a run or a mailbox and all below it, so that nothing spends or is left as working."""
        stop = self._store.lives.get(session).stop
        try:
            await self._stopping.pause(session, [session])
        finally:
            self._budgets.remove_top(session)
            async with self._ledger.write(durable=False) as writing:
                self._store.runs.end(session, stop.outcome if stop else outcome, writing.now)
                if session in self._sessions.mailboxes and not is_named(session):
                    writing.settle(self._store.outbox.undelivered(session), State.SEEN)
        await self._checkouts.tidy_below(session)
        if outcome == "completed" or not is_named(session):  # a named run goes on where it was cut off
            await self._surroundings.release(*self._store.children.below(session))

    async def settle_abandoned(self) -> None:
        """Nothing takes the place of a killed program that had no id, so its children would work for ever."""
        try:
            if self._abandoned():
                async with self._ledger.write(durable=False) as writing:
                    for child in self._abandoned():
                        self._settle(writing, child)
        except StoreError as error:
            log_failure("settling the children of a killed program", error)

    def _abandoned(self) -> list[Child]:
        store = self._store
        lives, run_of = cache(self._processes.lives), cache(store.runs.get)
        dead = (store.children.get(one.id) for one in store.children.active() if one.holder and not lives(one.holder))
        return [
            child
            for child in dead
            if child and child.top.startswith(PROGRAM_PREFIX) and (run := run_of(child.top))
            if run.holder == child.holder  # or a person has taken it over since
        ]

    def _settle(self, writing: Transaction, child: Child) -> None:
        """The children above it were waiting for its result, so their work is cut too."""
        cut = child.state in states.BUSY
        for one in filter(None, map(self._store.children.get, (child.id, *child.ancestors[1:]))):
            if one.holder == child.holder and (cut or one.id == child.id):
                writing.apply(one.id, Stop("restart", cut=cut))
                writing.finish_stop(one.id, None)
                self._store.children.set_holder(one.id, child.holder)  # it has never run in this process
        writing.settle(self._store.outbox.undelivered(child.top), State.SEEN)

    def _add(self, run: RunRecord) -> None:
        self._store.runs.add(replace(run, holder=self._processes.epoch))
        self._store.cursors.put(run.session, Cursor(0, Fold()))

    def _take(self, run: RunRecord, cwd: str, now: float) -> None:
        """Within a write, so that of two processes only one gets the run."""
        name = short_id(run.session)
        has_ended_here = run.outcome and run.holder == self._processes.epoch and is_named(run.session)
        if self._processes.lives(run.holder) and not has_ended_here:
            other = ", or choose another run id" if is_named(run.session) else ", and try again"
            raise CallError(f"Run `{name}` is in use by another process. Let that one end or stop it{other}.")
        if run.cwd != cwd and self._store.children.is_parent(run.session):
            raise CallError(f"Run `{name}` belongs to the folder {run.cwd}. Start there, or choose another run id.")
        self._store.runs.update(
            replace(run, ended_at=None, outcome=None, cwd=cwd, holder=self._processes.epoch, active_at=now)
        )

    def _follow(self, session: str) -> None:
        self._budgets.add_top(session)
        self._scheduler.poke(session)

    async def _check_price(self, session: str, route: Route) -> None:
        await self._specs.check_prices("This run", [bound.budget for bound in self._budgets.over(session)], [route])

    async def _catch_up(self, session: str) -> None:
        """A stop that the last process did not live to finish must end before anything can undo it."""
        await self._scheduler.take_over(session)
        await self._stopping.until_quiet(session)
