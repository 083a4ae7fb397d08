"""Views that stay up to date. Each starts whole, so the page recovers by asking again."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack

from ..service.facade import Service
from .family import Follower
from .shapes import Family

_PAUSE_SECONDS = 0.1
_DEATH_SECONDS = 5


async def watch_family(service: Service, session: str) -> AsyncGenerator[Family, None]:
    family = Follower(service, session)
    with ExitStack() as stack:
        stack.callback(service.listen(family.notice))
        await service.children.of(session)
        while True:
            began = time.process_time()
            update = await family.update()
            cost = time.process_time() - began
            if update:
                yield update
            # A burst of changes is one update, and a huge family takes at most a fifth of our time.
            await asyncio.sleep(max(_PAUSE_SECONDS, cost * 4))
            try:
                async with asyncio.timeout(_DEATH_SECONDS if family.is_active else None):
                    await family.changed.wait()
            except TimeoutError:  # another DSH process may run a child, and its death announces nothing
                family.doubt_the_active()
