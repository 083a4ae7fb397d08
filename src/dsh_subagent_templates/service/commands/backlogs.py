"""What a backlog needs besides starting and merging children: its records, and a trial of its check."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...checkouts import Branch, Verdict
from ...core.backlog.records import BacklogRecord, TaskRecord
from ...core.children.child import Child, Spec
from ...core.errors import CallError
from ...core.life.reports import Report
from ...core.life.states import SessionState
from ...store import Store
from ..ledger import Ledger
from ..resources.check_turns import Sharing
from ..resources.checker import Checker
from ..resources.checkouts import ChildCheckouts
from ..resources.surroundings import Surroundings
from .order import Order
from .specs import Specs

_LOCK_SECONDS = 1


@dataclass
class Backlogs:
    _store: Store
    _ledger: Ledger
    _specs: Specs
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    _checker: Checker

    async def branch(self, cwd: Path, name: str) -> Branch:
        """In the repository around that folder."""
        return Branch(await self._checkouts.checkouts.origin_of(cwd, calm=False), name)

    @contextlib.asynccontextmanager
    async def reserved(self, run: str, branch: str) -> AsyncIterator[None]:
        """Refuses a backlog that is at work already, in any process."""
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(_LOCK_SECONDS):
                    await stack.enter_async_context(self._store.leases.reserve(f"backlog-{_short(run)}"))
            except TimeoutError:
                raise CallError(
                    f"Nothing was started: the branch {branch} is in use by another `work`. Let that end, or stop it."
                ) from None
            stack.callback(self._checker.sharing.pop, run, None)
            yield

    def all(self) -> list[BacklogRecord]:
        return self._store.backlogs.all()

    def tasks(self, run: str) -> list[TaskRecord]:
        return self._store.backlogs.tasks(run)

    def answer(self, run: str, number: int) -> str | None:
        return self._store.backlogs.answer(run, number)

    async def put(self, backlog: BacklogRecord) -> None:
        async with self._ledger.write():
            self._store.backlogs.put(backlog)

    async def put_tasks(self, run: str, tasks: Iterable[TaskRecord]) -> None:
        async with self._ledger.write():
            for task in tasks:
                self._store.backlogs.put_task(run, task)

    async def put_answer(self, run: str, number: int, answer: str | None) -> None:
        async with self._ledger.write(durable=False):
            self._store.backlogs.put_answer(run, number, answer)

    async def amend_report(self, child: Child, report: Report) -> None:
        """Replace the child's last one."""
        async with self._ledger.write() as writing:
            self._store.tasks.put_report(child.id, report, writing.now)

    def share_checks(self, run: str, width: int, on_alone: Callable[[str], None] | None) -> None:
        """While the backlog is `reserved`, that many of its checks may run at once."""
        self._checker.sharing[run] = Sharing(width, on_alone)

    async def stand_in(self, order: Order) -> Child:
        """The child that this order would give, which is not put on record. Raises as its start would."""
        id_, ancestors = f"trial-{_short(order.caller.id)}", (order.caller.id,)
        spec: Spec = await self._specs.make(id_, order, ancestors)
        return Child(id_, ancestors, order.name, spec, SessionState.IDLE, 0)

    async def try_check(self, stand_in: Child) -> Verdict:
        """On the commit that it would start from."""
        return await self._checker.of_start(stand_in)

    async def release(self, child: Child) -> None:
        """Delete the temporary files of a child whose task is over."""
        await self._surroundings.release(child, *self._store.children.below(child.id))


def _short(run: str) -> str:
    return hashlib.sha256(run.encode()).hexdigest()[:12]
