"""Tells whoever cares what has just been committed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from ...core.children.child import Child
from ...core.life.states import SessionState
from ...core.messages.message import Message
from ...host.rpc import log_failure

T = TypeVar("T")


@dataclass(frozen=True)
class Update:
    """`state`: `child` has a new state. `message`: `message` was recorded. `log`: `session` progressed.

    `wait`: `session` began to wait for its provider, or waits longer.
    `due`: `session` has a stop or a deadline to be seen to.
    `other`: anything may differ, after an edit of the configuration or another process's commit.
    """

    kind: Literal["state", "message", "log", "wait", "due", "other"]
    session: str | None = None
    child: Child | None = None
    message: Message | None = None
    was: SessionState | None = None
    """The child's state before."""


class Feed:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Update], None]] = []

    def listen(self, listener: Callable[[Update], None]) -> Callable[[], None]:
        """Returns the undo."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def publish(self, update: Update) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(update)
            except Exception as error:
                log_failure("a listener failed", error)

    async def until(self, look: Callable[[], T | None], matters: Callable[[Update], bool] = lambda _: True) -> T:
        """The first true value of `look`, which is tried now and after each update that `matters`."""
        changed = asyncio.Event()
        undo = self.listen(lambda update: changed.set() if matters(update) else None)
        try:
            while not (found := look()):
                await changed.wait()
                changed.clear()
            return found
        finally:
            undo()
