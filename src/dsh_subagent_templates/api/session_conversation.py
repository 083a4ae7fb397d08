"""A child on DSH's own loop, as the provider protocol sees it."""

import asyncio
import contextlib
import uuid
from typing import Any

from ..backends import BackendError, Conversation, Request, Result, Usage
from ..backends.sessions import result_of
from ..core.children.child import Caller, Child, narrowest
from ..core.children.usage import Spend
from ..core.config.catalog import ROW, Entry
from ..core.config.models import Template
from ..core.errors import CallError, SubagentError
from ..core.life.reports import Report
from ..core.messages.message import Kind
from ..service.facade import Order, Update
from .answers import from_report
from .mailbox import Mailbox
from .runtime import Runtime


class SessionConversation(Conversation):
    """Its `id` is the key of the call that starts the child, so it exists before the child does."""

    def __init__(self, runtime: Runtime, mailbox: Mailbox, backend: str, request: Request) -> None:
        self.id = request.conversation_id or str(uuid.uuid4())
        self._runtime, self._service, self._mailbox = runtime, runtime.service, mailbox
        self._backend, self._request = backend, request
        self._answering = False
        child = self._child()
        if child and (child.parent != mailbox.id or child.ended):
            raise BackendError(f"conversation {self.id} has ended, or is another program's: open a new one")
        self._reported = self._service.views.used(child.id).total if child else Spend()

    async def turn(self, prompt: str) -> Result:
        undo = self._service.listen(self._report_usage)
        try:
            return await self._runtime.guard(self._turn(prompt))
        except asyncio.CancelledError:
            await self.close()
            raise
        finally:
            self._answering = False
            undo()

    async def steer(self, message: str) -> bool:
        if not (self._answering and (child := self._child()) and child.status != "idle"):
            return False
        await self._runtime.guard(self._service.mail.send(child, message, key=str(uuid.uuid4())))
        return True

    async def close(self) -> None:
        with contextlib.suppress(SubagentError):
            if child := self._child():
                await self._runtime.guard(self._service.children.interrupt(child))

    def _child(self) -> Child | None:
        return self._service.views.started_by(self.id)

    async def _turn(self, prompt: str) -> Result:
        service = self._service
        if child := self._child():
            await service.mail.acknowledge(service.views.unread_from(child))  # of a turn that was interrupted
            await service.mail.send(child, prompt, key=str(uuid.uuid4()))
        else:
            child = await self._mailbox.start(lambda caller: self._order(caller, prompt), prompt)
        self._answering = True
        texts = []
        while True:
            waited = await service.mail.wait(child.parent, [child])
            for message in waited.messages:
                if isinstance(message.body, Report):
                    texts.append(from_report(message.body).text)
                elif message.kind is Kind.QUESTION and self._request.ask_parent:
                    await self._request.ask_parent(message.body)
            await service.mail.acknowledge(waited.messages)
            if not service.views.is_busy(child):
                break
        last = service.views.last_answer(child) or Report(outcome="interrupted")
        joined = last.outcome == "completed" and not last.structured
        return result_of(last.model_copy(update={"text": "\n\n".join(texts)}) if joined else last)

    async def _order(self, caller: Caller, prompt: str) -> Order:
        request = self._request
        rights = caller.rights.model_copy(update={"sandbox": narrowest(caller.rights.sandbox, request.sandbox)})
        place = {"root": str(request.writable_root.absolute()), "cwd": str(request.cwd.absolute()), "rights": rights}
        taken = self._service.views.named(caller.id, request.name)
        return Order(
            caller=caller.model_copy(update=place),
            name=self._mailbox.free_name(caller, request.name) if taken else request.name,
            template=Entry(self._template(caller), ROW),
            prompt="\n\n".join(filter(None, (request.context, prompt))),
            key=self.id,
            from_registry=True,
            max_depth=request.max_depth,
        )

    def _template(self, caller: Caller) -> Template:
        request = self._request
        keys: dict[str, Any] = {"inherit_route": True}
        if request.provider or request.model:
            if not (request.model and (provider := request.provider or (caller.route and caller.route.provider))):
                raise CallError("`provider` needs a `model`: give both, or neither for DSH's own route.")
            keys = {"provider": provider, "model": request.model}
        for key in ("reasoning_effort", "max_tokens", "persona", "tool_filter", "output_schema"):
            keys[key] = getattr(request, key)
        return Template(id=self._backend, name=self._backend, description="A run.", backend=self._backend, **keys)

    def _report_usage(self, update: Update) -> None:
        if update.kind != "log" or not (child := self._child()):
            return
        total = self._service.views.used(child.id).total
        new, self._reported = total - self._reported, total
        if (tokens := new.tokens).total:
            self._request.report(Usage(tokens.fresh, tokens.output, tokens.cache_read, tokens.cache_write, new.cost))
