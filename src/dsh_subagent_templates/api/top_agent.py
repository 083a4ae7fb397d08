"""The agent of one `run`."""

import asyncio
import time
import uuid
from contextlib import suppress

from ..core.children.accounts import Account
from ..core.config.models import Route
from ..core.delivery import log
from ..core.delivery.fold import Fold
from ..core.delivery.reports import Outcome
from ..core.errors import SubagentError
from ..service.facade import Change
from .answers import Answer, from_ending, outcome_of
from .runtime import Runtime


class TopAgent:
    """It keeps what it has seen, so that `answer` also works after a cancel or the death of DSH."""

    def __init__(self, runtime: Runtime, route: Route, earlier: str | None = None) -> None:
        """`earlier` is the session of one that has run before. Its answer then counts only what it spends now."""
        self.id = earlier or f"session-{uuid.uuid4()}"
        self._before = runtime.service.views.account(self.id)
        self._runtime = runtime
        self._route = route
        self._fold = Fold()
        self._ending: log.Ending | None = None
        self._account = Account()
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
            stop = service.views.account(self.id).stop
            if self._ending is None and stop is None:
                raise runtime.process.failure("DSH did not run the task.")
            outcome = outcome_of(self._ending, stop)[0]
        except SubagentError:
            outcome = "failed"
            raise
        finally:
            try:
                await self.end(outcome)
            finally:
                undo()
        return from_ending(self._ending, stop, *self._facts())

    async def end(self, outcome: Outcome) -> None:
        with suppress(SubagentError):
            await self._runtime.guard(self._runtime.service.end_run(self.id, outcome))

    def unfinished_answer(self) -> Answer[str]:
        """What it had said and spent when `run` was cut short."""
        ending = log.Ending(self._fold.turn, "halted") if self._fold.turn else self._ending
        return from_ending(ending, self._account.stop, *self._facts())

    def read(self, event: log.Event) -> None:
        for news in log.read(self._fold, event) if event["type"] in log.FIELDS else ():
            # A turn that was ended before its first request has nothing to add to the one before.
            if isinstance(news, log.Ending) and (news.turn.steps or news.kind != "halted"):
                self._ending = news

    def _facts(self) -> tuple[str, Account, float]:
        return str(self._fold.route or self._route), self._account, time.monotonic() - self._began

    def _keep_account(self, change: Change) -> None:
        if change.session == self.id:
            now, before = self._runtime.service.views.account(self.id), self._before
            self._account = Account(own=now.own - before.own, below=now.below - before.below, stop=now.stop)

    async def _prompt_and_wait(self, text: str) -> None:
        process, content = self._runtime.process, [{"type": "text", "text": text}]
        prompting = asyncio.ensure_future(process.call("session/prompt", sessionId=self.id, contentBlocks=content))
        try:
            await asyncio.shield(prompting)
        finally:
            # If the stop of a cancelled run came first, this prompt would lift it.
            await asyncio.gather(prompting, return_exceptions=True)
        await process.call("session/wait", sessionId=self.id)
