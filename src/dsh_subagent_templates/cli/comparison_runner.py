"""Runs a comparison to its end, or to a signal. Either way the finished trials are reported."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ..api.comparison.comparison import Comparison, ComparisonRequest, ComparisonResult
from ..api.program import Program
from ..core.errors import SubagentError
from .render.progress import Progress
from .signals import Signalled, ignore_signals, stop_signals

_STOP_SECONDS = 15
_GOES_ON = "The same command goes on."


class ComparisonRunner:
    def __init__(self, subagents: Program, request: ComparisonRequest, progress: Progress) -> None:
        self._subagents, self._request, self._progress = subagents, request, progress
        self._comparison: Comparison | None = None
        self._signals: list[int] = []

    def run(self) -> tuple[ComparisonResult | None, int, str | None]:
        """Returns the result so far, the exit status, and a last line for the user."""
        status, remark = 0, None
        try:
            asyncio.run(self._until_signalled())
        except asyncio.CancelledError:
            status, remark = Signalled(self._signals[0]).status, f"Stopped. {_GOES_ON}"
        except TimeoutError:
            status, remark = 1, f"error: the time is up. {_GOES_ON}"
        except SubagentError as error:
            status, remark = 1, f"error: {error}"
        finally:
            ignore_signals()
        result = self._comparison.result() if self._comparison else None
        if result and result.pending and not status:
            status, remark = 1, f"error: it stopped early: {str(result.halt).rstrip('.')}. {_GOES_ON}"
        return result, status, remark

    async def _until_signalled(self) -> None:
        working = asyncio.create_task(self._compare())

        def stop(number: int) -> None:
            self._signals.append(number)
            working.cancel()

        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        await working

    async def _compare(self) -> None:
        progress, following = self._progress, None
        try:
            async with self._subagents as subagents:
                self._comparison = Comparison(subagents.runtime, Path.cwd(), self._request)
                subagents.watch_children(progress.see)
                subagents.watch_waits(progress.say_wait)
                following = asyncio.create_task(progress.follow(subagents.events(), lambda: subagents.totals))
                # The cap on time stops the children. This also ends a long check, and a DSH that hangs.
                seconds = subagents.budget and subagents.budget.seconds
                async with asyncio.timeout(seconds + _STOP_SECONDS if seconds else None):
                    await subagents.runtime.guard(self._comparison.run())
        finally:
            if following:
                with suppress(OSError):
                    await following
