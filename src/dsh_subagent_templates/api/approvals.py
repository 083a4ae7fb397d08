"""Calls a program's `on_approval`, plain or async."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future

from ..core.children.approvals import Approval

Reply = bool | str | Sequence[str] | None
OnApproval = Callable[[Approval], Reply | Awaitable[Reply]]

QUESTION_TOOL = {"insert": [{"id": "subagents-ask-user", "name": "@deepseek-ai/dsh-tool-ask-user"}]}
"""A row for DSH, whose SDK app has no tool for questions."""


class Answerer:
    """A plain function may block on a person, so it runs on a thread, for one request at a time."""

    def __init__(self, on_approval: OnApproval) -> None:
        self._on_approval = on_approval
        self._turn = threading.Lock()

    async def __call__(self, approval: Approval) -> object:
        if inspect.iscoroutinefunction(self._on_approval):
            return await self._on_approval(approval)
        future: Future[object] = Future()
        # Not the loop's executor, which would keep the program from exiting until that person answers.
        threading.Thread(target=self._call, args=(approval, future), daemon=True).start()
        reply = await asyncio.wrap_future(future)
        return await reply if inspect.isawaitable(reply) else reply

    def _call(self, approval: Approval, future: Future[object]) -> None:
        with self._turn:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._on_approval(approval))
                except Exception as error:
                    future.set_exception(error)
