"""Runs a backlog to its end, or to a signal. Either way there is a result to report."""

import asyncio
from dataclasses import dataclass, replace

from ...api.backlog.backlog import Backlog, BacklogRequest
from ...api.backlog.results import BacklogResult
from ...api.program import Program
from ...core.errors import SubagentError
from ..signals import Signalled, ignore_signals, stop_signals
from .table import TaskTable

_STOP_SECONDS = 15
_GOES_ON = "The same command goes on."


@dataclass(frozen=True)
class Ended:
    result: BacklogResult | None
    """None if it ended before it got to the tasks."""
    status: int
    remark: str | None = None


class BacklogRunner:
    def __init__(self, subagents: Program, request: BacklogRequest, table: TaskTable) -> None:
        self._subagents, self._table = subagents, table
        self._request = replace(request, on_task=table.see_task, on_note=table.say_note)
        self._backlog: Backlog | None = None
        self._signals: list[int] = []

    def run(self) -> Ended:
        try:
            result = asyncio.run(self._until_signalled())
            return Ended(result, 0 if result.ok or self._request.dry_run else 1)
        except asyncio.CancelledError:
            return Ended(self._so_far(), Signalled(self._signals[0]).status, f"Stopped. {_GOES_ON}")
        except TimeoutError:
            return Ended(self._so_far(), 1, f"error: the time is up. {_GOES_ON}")
        except SubagentError as error:
            return Ended(self._so_far(), 1, f"error: {error}")
        finally:
            ignore_signals()

    def _so_far(self) -> BacklogResult | None:
        return self._backlog.result() if self._backlog else None

    async def _until_signalled(self) -> BacklogResult:
        working = asyncio.create_task(self._work())

        def stop(number: int) -> None:
            self._signals.append(number)
            working.cancel()

        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await working

    async def _work(self) -> BacklogResult:
        async with self._subagents as subagents:
            self._backlog = backlog = subagents.backlog(self._request)
            subagents.watch_children(self._table.see_child)
            subagents.watch_waits(self._table.say_wait)
            # The cap on time stops the children. This also ends a long check, and a DSH that hangs.
            seconds = subagents.budget and subagents.budget.seconds
            async with asyncio.timeout(seconds + _STOP_SECONDS if seconds else None), self._table.shown(backlog.result):
                return await subagents.runtime.guard(backlog.run())
