"""The program as a parent."""

import asyncio
import hashlib
import itertools
import json
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from ..core.children.child import Caller, Child
from ..core.children.run_ids import PROGRAM_PREFIX, is_named
from ..core.config.catalog import Entry
from ..core.errors import SubagentError
from ..core.life.reports import Outcome
from ..service.facade import BudgetSpent, Order
from .runtime import Runtime


class Mailbox:
    """With an `id_`, it takes the place of the parent that had that id in an earlier process.

    What that parent spent counts against the caps. With `renews`, it does so only if that process was killed.
    """

    def __init__(
        self, runtime: Runtime, on_open: Callable[[str], None], id_: str | None = None, *, renews: bool = False
    ) -> None:
        self._renews = renews
        self.is_durable = id_ is not None and is_named(id_)
        self._runtime = runtime
        self._on_open = on_open
        self._wanted_id = id_
        self._lender = f"{PROGRAM_PREFIX}{uuid.uuid4()}"
        self._caller: Caller | None = None
        self._ran_out = False
        self._turn = asyncio.Lock()
        self._numbers: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))

    @property
    def id(self) -> str | None:
        """None until it is opened."""
        return self._caller.id if self._caller else None

    async def caller(self, first_prompt: str = "") -> Caller:
        """Opens it, if need be."""
        if self._caller is None:
            async with self._turn:
                self._caller = self._caller or await self._open(first_prompt)
        return self._caller

    async def spawn(
        self,
        find: Callable[[], Awaitable[Entry]],
        prompt: str,
        name: str | None,
        cwd: str | None = None,
        start_from: str | None = None,
    ) -> Child:
        async def order(caller: Caller) -> Order:
            entry = await find()
            facts = (prompt, cwd, *filter(None, [start_from]))
            called = self._default_name(caller, entry, facts) if name is None else name
            order = Order(caller=caller, name=called, template=entry, prompt=prompt, key=str(uuid.uuid4()))
            return replace(order, cwd=cwd, start_from=start_from, repeatable=self.is_durable)

        return await self.start(order, prompt)

    async def start(self, order: Callable[[Caller], Awaitable[Order]], prompt: str, *, watched: bool = False) -> Child:
        """A child is `watched` if a model reads this mailbox."""
        # One at a time, so that children queue in the order of the calls, and a free name stays free.
        async with self._turn:
            self._caller = self._caller or await self._open(prompt)
            try:
                return await self._runtime.service.children.start(
                    replace(await order(self._caller), unwatched=not watched)
                )
            except BudgetSpent:
                self._ran_out = True
                raise

    async def pause(self, names: Iterable[str]) -> None:
        """Stop these children until they are ordered again."""
        service = self._runtime.service
        async with self._turn:
            if (id_ := self.id) and (children := [*filter(None, (service.views.named(id_, name) for name in names))]):
                await service.children.pause(id_, [child.id for child in children])

    async def close(self, outcome: Outcome) -> None:
        """Stop what still works."""
        if self.id:
            with suppress(SubagentError):
                await self._runtime.guard(self._close(self.id, outcome))

    async def _close(self, id_: str, outcome: Outcome) -> None:
        await self._runtime.service.runs.end(id_, self._how_it_went(id_) if outcome == "completed" else outcome)

    def _how_it_went(self, id_: str) -> Outcome:
        """A program that only gave one child a task has ended as that child did."""
        views = self._runtime.service.views
        if self._ran_out:
            return "budget"
        if self.is_durable:
            return "interrupted" if views.has_work_left(id_) else "completed"
        if len(children := views.children(id_, 2)) != 1:
            return "completed"
        last = None if views.is_busy(children[0]) else views.last_answer(children[0])
        return last.outcome if last else "interrupted"

    def free_name(self, caller: Caller, stem: str) -> str:
        names = (f"{stem}-{number}" for number in self._numbers[stem])
        return next(name for name in names if not self._runtime.service.views.named(caller.id, name))

    def _default_name(self, caller: Caller, entry: Entry, facts: Iterable[str | None]) -> str:
        """A later process must come to the same name, even if it makes its calls in another order."""
        if not self.is_durable:
            return self.free_name(caller, entry.template.id)
        stem = f"{entry.template.id[:200]}-{digest(entry, *facts)}"
        return numbered(stem, next(self._numbers[stem]))

    async def lend(self, task: str) -> Caller:
        """The caller, without opening the mailbox. A session that never runs lends it DSH's own rights and route."""
        service, lender = self._runtime.service, self._lender
        await self._runtime.process.call("session/working-directory/get", sessionId=lender)
        await service.runs.label(lender, task)
        return (await service.lookups.caller(lender)).model_copy(update={"id": self._wanted_id or lender})

    async def _open(self, first_prompt: str) -> Caller:
        caller = await self.lend(first_prompt)
        await self._runtime.service.runs.open_mailbox(caller, first_prompt, renews=self._renews)
        self._on_open(caller.id)
        return caller


def digest(entry: Entry, *more: str | None) -> str:
    """Of all that makes two orders the same, for a name."""
    facts = json.dumps([entry.template.id, entry.template.output_schema, *more], sort_keys=True)
    return hashlib.sha256(facts.encode()).hexdigest()[:10]


def numbered(stem: str, number: int) -> str:
    return stem if number == 1 else f"{stem}-{number}"
