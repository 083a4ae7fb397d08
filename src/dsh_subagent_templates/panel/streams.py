"""Views that stay up to date. Each starts whole, so the page recovers by asking again."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack
from typing import Protocol, TypeVar

from ..service.facade import Service, Update

_PAUSE_SECONDS = 0.1
_DEATH_SECONDS = 5

View_co = TypeVar("View_co", covariant=True)


class Follower(Protocol[View_co]):
    changed: asyncio.Event

    @property
    def is_active(self) -> bool:
        """Whether a child in the view is at work."""

    def notice(self, update: Update) -> None: ...

    def doubt_the_active(self) -> None: ...

    async def update(self) -> View_co | None:
        """None if the page has it all."""


class Streams:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._followers: list[Follower[object]] = []

    def announce(self, child: str) -> None:
        """For news of a child that is not in the store, such as a question or a reading of its checkout."""
        for follower in self._followers:
            follower.notice(Update("log", child))

    async def follow(self, follower: Follower[View_co]) -> AsyncGenerator[View_co, None]:
        with ExitStack() as stack:
            stack.callback(self._service.listen(follower.notice))
            self._followers.append(follower)
            stack.callback(self._followers.remove, follower)
            while True:
                began = time.process_time()
                update = await follower.update()
                cost = time.process_time() - began
                if update:
                    yield update
                # A burst of changes is one update, and a huge view takes at most a fifth of our time.
                await asyncio.sleep(max(_PAUSE_SECONDS, cost * 4))
                try:
                    async with asyncio.timeout(_DEATH_SECONDS if follower.is_active else None):
                        await follower.changed.wait()
                except TimeoutError:  # another DSH process may run a child, and its death announces nothing
                    follower.doubt_the_active()
