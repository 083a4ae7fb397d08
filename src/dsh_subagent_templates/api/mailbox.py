"""The program as a parent."""

import asyncio
import itertools
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable

from ..core.children.child import Caller, Child
from ..core.config.catalog import Entry
from ..service.facade import Order
from .runtime import Runtime


class Mailbox:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._caller: Caller | None = None
        self._turn = asyncio.Lock()
        self._numbers: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))

    @property
    def id(self) -> str | None:
        """None until its first child."""
        return self._caller.id if self._caller else None

    async def spawn(self, find: Callable[[], Awaitable[Entry]], prompt: str, name: str | None) -> Child:
        async def order(caller: Caller) -> Order:
            entry = await find()
            called = self.free_name(caller, entry.template.id) if name is None else name
            return Order(caller=caller, name=called, template=entry, prompt=prompt, key=str(uuid.uuid4()))

        return await self.start(order)

    async def start(self, order: Callable[[Caller], Awaitable[Order]]) -> Child:
        # One at a time, so that children queue in the order of the calls, and a free name stays free.
        async with self._turn:
            self._caller = self._caller or await self._open()
            return await self._runtime.service.start(await order(self._caller))

    def free_name(self, caller: Caller, stem: str) -> str:
        names = (f"{stem}-{number}" for number in self._numbers[stem])
        return next(name for name in names if not self._runtime.service.views.named(caller.id, name))

    async def _open(self) -> Caller:
        """A session that never runs lends the children DSH's own rights and route."""
        service, session = self._runtime.service, f"python-{uuid.uuid4()}"
        await self._runtime.process.call("session/working-directory/get", sessionId=session)
        caller = await service.lookups.caller(session)
        await service.open_mailbox(caller)
        return caller
