"""Cuts an outside agent's turn into DSH's steps, one for each tool that it uses.

DSH logs text and usage only when a step ends, and budgets, reports and the panel read that log. So a
step ends with a call of a tool that does nothing, and DSH comes back for more.
"""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable

from ...backends import Activity, Progress, Result, Text, Usage
from ...core.children.usage import Tokens
from ...core.life.reports import DENIED
from ...core.tool_names import OUTSIDE_ACTIVITY
from ...host.outside_protocol import (
    BlockEnd,
    BlockStart,
    Chunk,
    Finish,
    FinishReason,
    ReasoningBlock,
    StepError,
    StepTokens,
    TextDelta,
    ToolCallBlock,
    UsageChunk,
)
from ...host.protocol import TextBlock

_DETAIL_CHARS = 2000
_DENIALS, _DENIAL_CHARS = 5, 200
_CAUSES = {"aborted": "the agent stopped by itself", "refusal": "the agent declined the task"}


def failure(message: str) -> Chunk:
    # DSH retries some codes, which would run the agent again. This is not one of them.
    return Finish(reason=FinishReason(kind="error", failure=StepError(code="BACKEND", message=message)))


class Steps:
    """One turn of the DSH session. The agent runs ahead, and its events wait here."""

    def __init__(self, *, join_answers: bool) -> None:
        self.events: asyncio.Queue[Progress | Result] = asyncio.Queue()
        self.working = False
        """The agent has a prompt whose result has not been passed on."""
        self._join_answers = join_answers
        self._answers: list[str] = []
        self._denied: list[str] = []
        self.failed: str | None = None

    async def next(self, unanswered: Callable[[], bool]) -> AsyncIterator[Chunk]:
        """The turn is kept going while DSH has logged a message that the agent has not been given."""
        if self.failed:
            yield failure(self.failed)
            return
        pieces: list[str] = []
        spent = Tokens()
        while not isinstance(event := await self.events.get(), Activity | Result):
            if isinstance(event, Text):
                if not pieces:
                    yield BlockStart(index=0, block_type="text")
                pieces.append(event.text)
                yield TextDelta(index=0, text=event.text)
            elif isinstance(event, Usage):
                spent += Tokens.of(
                    event.input_tokens, event.output_tokens, event.cached_tokens, event.cache_write_tokens
                )
                yield _usage(spent)
        said = "".join(pieces)
        self.working = isinstance(event, Activity)
        if isinstance(event, Result):
            self._denied += event.denied
        if isinstance(event, Activity):
            ending = _tool_use(said, event)
        elif event.stop_reason in ("completed", "max-tokens"):
            ending = self._answer(event.text or said, cut=event.stop_reason == "max-tokens")
            if unanswered():
                ending = _tool_use(event.text or said, Activity("next message"))
            else:
                self._answers, self._denied = [], []  # DSH logs this as an answer, and the report has each of those
        else:
            self.failed = event.error or _CAUSES.get(event.stop_reason, "the agent failed and gave no cause")
            self.failed = "\n".join(filter(None, [self.failed, _denials(self._denied)]))
            ending = [failure(self.failed)]
            # A failed step is not logged, so what was said and spent gets a step of its own.
            if (said := "\n\n".join([*self._answers, event.text or said]).strip()) or spent.total:
                ending = _tool_use(said, Activity("failed", self.failed))
        for chunk in ending:
            yield chunk

    def _answer(self, text: str, *, cut: bool) -> list[Chunk]:
        """A message that could not join the agent's turn gets a second answer, and the parent needs both."""
        if text:
            self._answers = [*self._answers, text] if self._join_answers else [text]
        finish = Finish(reason=FinishReason(kind="max-tokens" if cut else "stop"))
        note = _denials(self._denied)
        if self._join_answers or not note:
            return [*_text("\n\n".join(filter(None, [*self._answers, note]))), finish]
        # The text must stay JSON. The report takes the note from here.
        aside = BlockEnd(index=1, block=ReasoningBlock(text=note))
        return [*_text("".join(self._answers)), aside, finish]


def _denials(denied: list[str]) -> str:
    """A turn completes even if all that it tried was refused, and the agent need not say so."""
    lines = [" ".join(what.split())[:_DENIAL_CHARS] for what in dict.fromkeys(denied)]
    if len(lines) > _DENIALS:
        lines[:-_DENIALS] = [f"{len(lines) - _DENIALS} earlier calls"]
    return "\n- ".join([DENIED, *lines]) if lines else ""


def _usage(spent: Tokens) -> Chunk:
    counts = StepTokens(
        input_tokens=spent.fresh,
        output_tokens=spent.output,
        cache_read_tokens=spent.cache_read,
        cache_write_tokens=spent.cache_write,
        total_tokens=spent.total,
    )
    return UsageChunk(usage=counts)


def _text(text: str) -> list[Chunk]:
    return [BlockEnd(index=0, block=TextBlock(text=text))] if text else []


def _tool_use(said: str, activity: Activity) -> list[Chunk]:
    shown = {"tool": activity.tool[:_DETAIL_CHARS], "detail": activity.detail[:_DETAIL_CHARS]}
    call = ToolCallBlock(
        id=f"call_{uuid.uuid4().hex}", name=OUTSIDE_ACTIVITY, arguments=json.dumps(shown, ensure_ascii=False)
    )
    return [
        *_text(said),
        BlockStart(index=1, block_type="tool-call"),
        BlockEnd(index=1, block=call),
        Finish(reason=FinishReason(kind="tool-calls")),
    ]
