"""One `map`: a few children at a time, each of which is an ordinary child of the program's mailbox."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from ..core import wording
from ..core.children import checks
from ..core.children.child import Caller, is_outdated
from ..core.config.catalog import Entry
from ..core.errors import CallError, SubagentError
from ..core.life.causes import PROVIDER_TROUBLE
from ..core.text import well_formed
from ..service.facade import BudgetSpent, Order
from .answers import Answer
from .batch_input import Item
from .batch_progress import Bar
from .forbidden import Forbidden, is_forbidden
from .mailbox import Mailbox, digest, numbered
from .runtime import Runtime
from .subagent import Subagent

_LABEL_CHARS = 200
_OUTDATED = "%s of the answers come from an earlier form of the template. Another `run_id` asks for them again."
_log = logging.getLogger(__name__)
Ended = tuple[Any, Answer[Any]]


class Batch:
    def __init__(
        self,
        runtime: Runtime,
        mailbox: Mailbox,
        find: Callable[[], Awaitable[Entry]],
        output: type[BaseModel] | None,
        retries: int,
        bar: Bar,
    ) -> None:
        self._runtime, self._mailbox, self._find = runtime, mailbox, find
        self._output, self._retries, self._bar = output, retries, bar
        self._entry: Entry | None = None
        self._salt = None if mailbox.is_durable else str(uuid.uuid4())
        """Without a run id, a second `map` of the same items asks again."""
        self._open: set[asyncio.Task[Ended]] = set()
        self._ended: asyncio.Queue[asyncio.Task[Ended]] = asyncio.Queue()
        self._names: set[str] = set()
        """Of the children at work."""
        self._trouble: Answer[Any] | None = None
        """The failure that has paused the batch."""
        self._forbidden = Forbidden()
        self._outdated = 0
        self._proven = self._closed = False

    @property
    def room(self) -> int:
        """As many wait as work, so that no slot stands empty while the caller handles an answer."""
        return 2 * self._runtime.service.settings.config.max_active_subagents - len(self._open)

    async def next(self, more: Sequence[Item]) -> Ended | None:
        """Takes on `more`, and gives the item that ends next. None when there is none left."""
        if self._closed:
            raise CallError("The block of this `map` has ended: read its answers within the block.")
        return await self._runtime.guard(self._next(more))

    async def close(self) -> None:
        """Nothing may go on spending for a loop that has been left."""
        self._closed = True
        self._bar.close()
        if outdated := self._outdated:
            self._outdated = 0
            _log.warning(_OUTDATED, f"{outdated:,}")
        names, self._names, tasks = self._names, set(), [*self._open]
        for task in tasks:
            task.cancel()
        with suppress(SubagentError):
            if names:
                await self._runtime.guard(self._mailbox.pause(names))
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _next(self, more: Sequence[Item]) -> Ended | None:
        entry = self._entry = self._entry or await self._find()
        for item in () if self._closed else more:
            self._open.add(task := asyncio.create_task(self._settle(entry, item)))
            task.add_done_callback(self._ended.put_nowait)
        if not self._open:
            return None
        self._bar.open(entry.template.id)
        self._open.remove(task := await self._ended.get())
        if task.cancelled():
            raise CallError("The block of this `map` ended while its items were at work.")
        self._outdated += task.result()[1].outdated
        self._bar.advance(task.result()[1])
        return task.result()

    async def _settle(self, entry: Entry, item: Item) -> Ended:
        """The name holds all that was asked, so an item that has changed never gets the answer to what it was."""
        try:
            if not isinstance(prompt := item.prompt, str):
                raise CallError(f"The prompt is a {type(prompt).__name__}. Give a text, or a pair of key and text.")
            checks.check_text("prompt", prompt)
        except CallError as refusal:
            return item.key, Answer(outcome="failed", cause=str(refusal), cause_code="start", cost=0)
        label = well_formed(item.label[:_LABEL_CHARS])
        stem = f"{label}-{digest(entry, item.label, prompt, self._salt)}"
        answer = Answer[Any](outcome="failed", cost=0)
        for attempt in range(1, self._retries + 2):
            try:
                answer = _after(answer, await self._try(entry, stem, attempt, prompt))
            except BudgetSpent as refusal:
                return item.key, replace(answer, outcome="budget", cause=refusal.subject, cause_code=refusal.cause.code)
            except CallError as refusal:
                if not self._proven:
                    raise  # such as a route that cannot be used, which would fail every item alike
                answer = replace(
                    answer,
                    outcome="failed",
                    cause=str(refusal),
                    cause_code="pool" if refusal.code == "pool" else "start",
                )
            if answer.cause_code in PROVIDER_TROUBLE or self._forbidden.halts(stem):
                await self._pause(answer)
            if answer.ok or self._trouble:
                break
        if self._trouble and answer.outcome == "interrupted":
            cause = f"the batch is paused, and its next start asks for this item: {self._trouble.cause}"
            answer = replace(answer, cause=cause, cause_code=self._trouble.cause_code)
        return item.key, answer

    async def _pause(self, trouble: Answer[Any]) -> None:
        """What took this item would take all the others, so none is asked any more."""
        if self._trouble is None:
            self._trouble = trouble
            _log.warning("The batch is paused, since its provider fails: %s", trouble.cause)
            await self._mailbox.pause(self._names)

    async def _try(self, entry: Entry, stem: str, attempt: int, prompt: str) -> Answer[Any]:
        name = numbered(stem, attempt)
        service, caller = self._runtime.service, await self._mailbox.caller(prompt)
        child = service.views.named(caller.id, name)

        async def order(caller: Caller) -> Order:
            if self._trouble:
                raise _Paused
            manner: dict[str, Any] = {"repeatable": self._mailbox.is_durable, "continues": True, "paced": True}
            return Order(caller=caller, name=name, template=entry, prompt=prompt, key=str(uuid.uuid4()), **manner)

        last = None if child is None or service.views.is_busy(child) else service.views.last_answer(child)
        self._names.add(name)
        try:
            with suppress(_Paused):
                child = await self._mailbox.start(order, prompt)
            if child is None or child.ended:
                return Answer(outcome="interrupted", cost=0)
            self._proven = True
            outdated = self._mailbox.is_durable and is_outdated(child.spec, entry.template, caller)
            subagent = Subagent[Any](self._runtime, child, self._output, caller, outdated=outdated)
            if last and (last.code in PROVIDER_TROUBLE or is_forbidden(last)) and not self._trouble:
                await subagent.message(wording.ASK_AGAIN)  # an earlier start got no answer, only the provider's error
            answer = await subagent.result()
            if last is None:
                self._forbidden.see(stem, service.views.last_answer(child))
            return answer
        finally:
            self._names.discard(name)


class _Paused(Exception):
    """The batch was paused while this item waited to be started."""


def _after(earlier: Answer[Any], answer: Answer[Any]) -> Answer[Any]:
    """An item has cost what all its attempts did."""
    usage = earlier.usage + answer.usage
    cost = None if earlier.cost is None or answer.cost is None else earlier.cost + answer.cost
    return replace(
        answer,
        usage=usage,
        total_usage=usage,
        cost=cost,
        seconds=earlier.seconds + answer.seconds,
        estimated=earlier.estimated or answer.estimated,
        attempts=earlier.attempts + answer.attempts,
    )
