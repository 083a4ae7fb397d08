"""`spawn` and `fork`, whose children are sessions of DSH's own loop."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..core import wording
from ..core.config.models import IN_PROCESS_BACKENDS
from ..core.life.reports import Outcome, Report
from .base import BackendError, ContinuableProvider, Conversation, Request, Result, StopReason
from .needs import EVERYTHING

Opener = Callable[[str, Request], Awaitable[Conversation]]
"""Given the backend's name, opens a conversation on a running DSH."""

_STOP_REASONS: dict[Outcome, StopReason] = {
    "completed": "completed",
    "max-tokens": "max-tokens",
    "interrupted": "aborted",
}


class SessionProvider(ContinuableProvider):
    capabilities = replace(EVERYTHING, tools=False)  # a session gets its tools from its template

    def __init__(self, name: str, opener: Opener | None = None) -> None:
        super().__init__(name)
        self.inherits_parent_context = name == "fork"
        self._opener = opener

    async def prepare_continuable(self, request: Request) -> Conversation:
        if self._opener is None:
            raise BackendError(f"backend `{self.name}` needs a running DSH: start it through `Subagents.registry`")
        if request.history:
            # A session can be seeded only from another session's log, and a program has none.
            turns = "\n".join(json.dumps(vars(said), ensure_ascii=False) for said in request.history)
            context = f"The conversation so far, one JSON object a line:\n{turns}"
            request = replace(request, context="\n\n".join(filter(None, (request.context, context))))
        return await self._opener(self.name, request)


def session_providers(opener: Opener | None = None) -> list[SessionProvider]:
    return [SessionProvider(name, opener) for name in IN_PROCESS_BACKENDS]


def result_of(report: Report) -> Result:
    reason = _STOP_REASONS.get(report.outcome, "error")
    return Result(
        report.text, reason, (wording.cause_text(report.cause) or report.outcome) if reason == "error" else None
    )
