"""Runs one task until all its subagents are done, for `run` and `demo`."""

import asyncio
import signal
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from ..api.answers import Answer
from ..api.program import Program
from ..api.subagent import Subagent
from ..core import wording
from ..core.errors import SubagentError
from ..core.life.reports import Outcome
from .render.progress import Progress
from .run_earlier import Earlier
from .signals import Signalled, ignore_signals, stop_signals

_STOP_SECONDS = 15


class TaskRunner:
    def __init__(self, subagents: Program, progress: Progress, earlier: Earlier | None = None) -> None:
        self._earlier = earlier
        self._overdue = False
        self._subagents = subagents
        self._progress = progress
        self._answer: Answer[Any] | None = None
        self._signals: list[int] = []
        self._began = time.monotonic()

    def run(self, task: str, template: str | None = None) -> Answer[Any]:
        """An empty `task` has the earlier run finish its last.

        A signal stops every agent and DSH, and then raises `Signalled`.
        """
        try:
            return asyncio.run(self._until_signalled(task, template))
        except asyncio.CancelledError:
            raise Signalled(self._signals[0]) from None
        finally:
            ignore_signals()

    def cut_short(self, ending: Literal["interrupted", "failed"], cause: str) -> Answer[Any]:
        """After `run` has raised: what had been said and spent by then."""
        if self._answer and self._answer.outcome != "interrupted":
            return self._answer  # only the shutdown was left
        overdue = self._overdue and ending == "failed"
        outcome: Outcome = "budget" if overdue else ending
        cause = "the time was up and DSH did not stop, so it was ended" if overdue else cause
        seconds = round(time.monotonic() - self._began, 1)
        known = self._answer or self._subagents.unfinished_answer()
        known = known or Answer(outcome=outcome, usage=self._subagents.totals.usage, seconds=seconds)
        return replace(known, outcome=outcome, cause=cause, cause_code="budget.time" if overdue else ending)

    async def _until_signalled(self, task: str, template: str | None) -> Answer[Any]:
        self._working = asyncio.create_task(self._work(task, template))
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, self._stop, number)
        return await self._working

    def _stop(self, number: int) -> None:
        self._signals.append(number)
        self._working.cancel()

    async def _work(self, task: str, template: str | None) -> Answer[Any]:
        following = watching = None
        try:
            async with self._subagents as subagents:
                subagents.watch_children(self._progress.see)
                subagents.watch_waits(self._progress.say_wait)
                following = asyncio.create_task(self._progress.follow(subagents.events(), lambda: subagents.totals))
                following.add_done_callback(self._stop_if_unread)
                watching = asyncio.create_task(self._enforce_timeout())
                self._answer = await self._give(task, template)
                return self._answer
        finally:
            if watching:
                watching.cancel()
            if following:
                with suppress(OSError):
                    await following

    async def _enforce_timeout(self) -> None:
        """A time budget asks DSH to stop, which a DSH that hangs never does."""
        if (budget := self._subagents.budget) and budget.seconds:
            await asyncio.sleep(budget.seconds + _STOP_SECONDS)
            self._overdue = True
            await self._subagents.runtime.process.stop()

    def _stop_if_unread(self, following: asyncio.Task[None]) -> None:
        """Nothing may go on spending once the reader of its output has left."""
        if not following.cancelled() and following.exception() and not self._signals:
            self._stop(signal.SIGPIPE)

    async def _give(self, task: str, template: str | None) -> Answer[Any]:
        subagents, earlier = self._subagents, self._earlier
        if earlier and earlier.child:
            child = await subagents.adopt(earlier.child)
            await child.message(task or wording.GO_ON)
            return await self._result(child)
        if earlier:
            return await subagents.resume(earlier.session, task or None)
        if template is None:
            return await subagents.run(task)
        return await self._result(await subagents.spawn(template, task, name=template))

    async def _result(self, child: Subagent[Any]) -> Answer[Any]:
        try:
            return await child.result()
        except asyncio.CancelledError:
            with suppress(SubagentError):
                await child.interrupt()
                self._answer = await child.result()
            raise
