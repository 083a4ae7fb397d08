"""`Subagents` for our own command and MCP server, with what they need beyond the public API."""

from collections.abc import Callable
from typing import Any

from ..core import wording
from ..core.children.child import Child
from ..core.config.models import Budget
from ..core.life.waiting import Wait
from ..service.facade import Update
from ..service.views import ChildView
from .answers import Answer
from .backlog.backlog import Backlog, BacklogRequest
from .mailbox import Mailbox
from .runtime import Runtime
from .subagent import Subagent
from .subagents import Subagents
from .top_agent import TopAgent


class Program(Subagents):
    @property
    def runtime(self) -> Runtime:
        return self._runtime

    @property
    def mailbox(self) -> Mailbox:
        return self._own_mailbox()

    @property
    def budget(self) -> Budget | None:
        return self._budget

    def backlog(self, request: BacklogRequest) -> Backlog:
        """As for `work`, but it can be asked how far it has got."""
        return self._backlog(request)

    def watch_children(self, show: Callable[[ChildView], None]) -> None:
        """Give `show` the view of each child that changes, and of the children above it, whose sums change too."""
        views = self._runtime.service.views

        def on_update(update: Update) -> None:
            if child := views.child(update.session or ""):
                for one in filter(None, (*map(views.child, child.ancestors[1:]), child)):
                    show(views.overview(one))

        self._runtime.service.listen(on_update)

    def watch_waits(self, show: Callable[[Wait], None]) -> None:
        """Give `show` each wait for a provider, the top agent's too."""
        service = self._runtime.service

        def on_update(update: Update) -> None:
            if update.kind == "wait" and (wait := service.views.wait_of(update.session or "")):
                show(wait)

        service.listen(on_update)

    def unfinished_answer(self) -> Answer[str] | None:
        """How far the latest `run` got."""
        return self._latest.unfinished_answer() if self._latest else None

    async def resume(self, session: str, task: str | None) -> Answer[str]:
        """Give the agent of an earlier `run` a further task, or have it finish its last."""
        running, agent = self._runtime, TopAgent(self._runtime, self._top_route, session)
        await running.guard(running.service.runs.resume(session, self._top_route, agent.load, finish=task is None))
        return await self._follow(agent, task or wording.GO_ON)

    async def adopt(self, child: Child) -> Subagent[Any]:
        """The child of an earlier `run --template`."""
        self._mailbox = Mailbox(self._runtime, self._run_ids.append, child.parent)
        return Subagent(self._runtime, child, None, await self._runtime.guard(self._mailbox.caller()))
