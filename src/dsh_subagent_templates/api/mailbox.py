"""The program as a parent."""

import asyncio
import itertools
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..core.children.child import Caller, Child
from ..core.config.catalog import Entry
from ..core.delivery.reports import Outcome
from ..core.errors import SubagentError
from ..service.facade import Order
from .runtime import Runtime


class Mailbox:
    def __init__(self, runtime: Runtime, on_open: Callable[[str], None]) -> None:
        self._runtime = runtime
        self._on_open = on_open
        self._caller: Caller | None = None
        self._turn = asyncio.Lock()
        self._numbers: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))

    @property
    def id(self) -> str | None:
        """None until its first child."""
        return self._caller.id if self._caller else None

    async def spawn(
        self, find: Callable[[], Awaitable[Entry]], prompt: str, name: str | None, cwd: str | None = None
    ) -> Child:
        async def order(caller: Caller) -> Order:
            entry = await find()
            called = self.free_name(caller, entry.template.id) if name is None else name
            return Order(caller=caller, name=called, template=entry, prompt=prompt, key=str(uuid.uuid4()), cwd=cwd)

        return await self.start(order, prompt)

    async def start(self, order: Callable[[Caller], Awaitable[Order]], prompt: str) -> Child:
        # One at a time, so that children queue in the order of the calls, and a free name stays free.
        async with self._turn:
            self._caller = self._caller or await self._open(prompt)
            return await self._runtime.service.start(await order(self._caller))

    async def close(self, outcome: Outcome) -> None:
        """Stop what still works. A program that only gave one child a task has ended as that child did."""
        if self.id:
            with suppress(SubagentError):
                await self._runtime.guard(self._close(self.id, outcome))

    async def _close(self, id_: str, outcome: Outcome) -> None:
        views = self._runtime.service.views
        if outcome == "completed" and len(children := views.children(id_, 2)) == 1:
            last = None if views.is_busy(children[0]) else views.last_answer(children[0])
            outcome = last.outcome if last else "interrupted"
        await self._runtime.service.end_run(id_, outcome)

    def free_name(self, caller: Caller, stem: str) -> str:
        names = (f"{stem}-{number}" for number in self._numbers[stem])
        return next(name for name in names if not self._runtime.service.views.named(caller.id, name))

    async def _open(self, first_prompt: str) -> Caller:
        """A session that never runs lends the children DSH's own rights and route."""
        service, session = self._runtime.service, f"python-{uuid.uuid4()}"
        await self._runtime.process.call("session/working-directory/get", sessionId=session)
        caller = await service.lookups.caller(session)
        await service.open_mailbox(caller, first_prompt)
        self._on_open(caller.id)
        return caller
