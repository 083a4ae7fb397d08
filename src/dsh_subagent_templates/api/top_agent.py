"""The agent of one `run`."""

import asyncio
import time
import uuid
from contextlib import suppress
from dataclasses import replace

from ..core.config.models import Route
from ..core.errors import SubagentError
from ..core.life.accounts import Tally
from ..core.life.reports import Outcome
from ..core.life.step import Stop
from ..core.log.events import FIELDS, Ending, Event, read_event
from ..core.log.fold import Fold
from ..service.facade import Update
from .answers import Answer, from_report, top_report
from .runtime import Runtime


class TopAgent:
    """It keeps what it has seen, so that `answer` also works after a cancel or the death of DSH."""

    def __init__(self, runtime: Runtime, route: Route, earlier: str | None = None) -> None:
        """`earlier` is the session of one that has run before. Its answer then counts only what it spends now."""
        self.id = earlier or f"session-{uuid.uuid4()}"
        self._before = runtime.service.views.used(self.id)
        self._runtime = runtime
        self._route = route
        self._fold = Fold()
        self._ending: Ending | None = None
        self._used = Tally()
        self._stop: Stop | None = None
        self._began = time.monotonic()

    async def load(self) -> None:
        """For an earlier one, before `run`."""
        await self._runtime.process.call("session/resume", sessionId=self.id)

    async def run(self, task: str) -> Answer[str]:
        runtime, service = self._runtime, self._runtime.service
        outcome: Outcome = "interrupted"
        undo = service.listen(self._keep_account)
        try:
            await runtime.guard(self._prompt_and_wait(task))
            stop = service.views.life(self.id).stop
            if self._ending is None and stop is None:
                raise runtime.process.failure("DSH did not run the task.")
            outcome = top_report(self._ending, stop).outcome
        except SubagentError:
            outcome = "failed"
            raise
        finally:
            try:
                await self.end(outcome)
            finally:
                undo()
        return self._answer(self._ending, stop)

    async def end(self, outcome: Outcome) -> None:
        with suppress(SubagentError):
            await self._runtime.guard(self._runtime.service.runs.end(self.id, outcome))

    def unfinished_answer(self) -> Answer[str]:
        """What it had said and spent when `run` was cut short."""
        ending = Ending(self._fold.turn, "halted") if self._fold.turn else self._ending
        return self._answer(ending, self._stop)

    def read(self, event: Event) -> None:
        for news in read_event(self._fold, event) if event["type"] in FIELDS else ():
            # A turn that was ended before its first request has nothing to add to the one before.
            if isinstance(news, Ending) and (news.turn.steps or news.kind != "halted"):
                self._ending = news

    def _answer(self, ending: Ending | None, stop: Stop | None) -> Answer[str]:
        used, seconds = self._used, round(time.monotonic() - self._began, 1)
        answer = replace(
            from_report(top_report(ending, stop)), route=str(self._fold.route or self._route), seconds=seconds
        )
        return replace(
            answer,
            usage=used.own.tokens,
            total_usage=used.total.tokens,
            cost=used.total.cost,
            estimated=used.total.estimated > 0,
        )

    def _keep_account(self, update: Update) -> None:
        views = self._runtime.service.views
        if update.session == self.id:
            self._used, self._stop = views.used(self.id) - self._before, views.life(self.id).stop

    async def _prompt_and_wait(self, text: str) -> None:
        process, content = self._runtime.process, [{"type": "text", "text": text}]
        prompting = asyncio.ensure_future(process.call("session/prompt", sessionId=self.id, contentBlocks=content))
        try:
            await asyncio.shield(prompting)
        finally:
            # If the stop of a cancelled run came first, this prompt would lift it.
            await asyncio.gather(prompting, return_exceptions=True)
        await process.call("session/wait", sessionId=self.id)
