"""The three methods that `plugin/remote.mjs` passes on."""

import itertools
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager

from ..core import wording
from ..core.children.child import Child
from ..core.errors import CallError
from ..core.wording import check_wording, work_wording
from ..host.protocol import PanelCall, PanelCommand
from ..service.facade import Order, Service
from . import requests
from .review import review
from .rows import conflicts, result_of
from .settings.page import SettingsPage
from .settings.wire import Setup
from .shapes import Details, Family, TemplateChoice
from .streams import watch_family


class Panel:
    """The bridge repeats a call that our crash cut short, under the same `key`."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._settings = SettingsPage(service)

    async def call(self, call: PanelCall) -> object:
        """`requests.ANSWERS` has the type of each answer."""
        with _coded():
            return await self._answer(call)

    async def _answer(self, call: PanelCall) -> object:
        service, key = self._service, call.key
        match request := requests.parse(requests.CALL, call.request):
            case requests.StartChild():
                await self._start(request, key)
            case _ if isinstance(request, requests.ChildAction):
                await self._act(request, key)
            case requests.ShowDetails():
                return await self._details(self._child(request.child, ended=True))
            case requests.ShowChanges():
                child = self._child(request.child, ended=True)
                shown = review(*await service.checkouts.review(child))
                waiting = await service.checkouts.waiting(child) if child.spec.template.verify else None
                edited = waiting.checked.edited if waiting and waiting.checked else ()
                return shown.model_copy(update={"check": service.checkouts.check(child, waiting), "edited": edited})
            case requests.ReadLongText():
                if (text := service.views.long_text(request.file)) is None:
                    raise CallError("The whole text is no longer kept.", code="text-gone")
                return text
            case requests.StopAll():
                await service.children.stop_all(request.session)
            case requests.ListTemplates():
                catalog = await service.settings.catalog((await service.lookups.caller(request.session)).root)
                templates = (entry.template for entry in catalog.entries.values())
                return [TemplateChoice(id=it.id, name=it.name, description=it.description) for it in templates]
            case requests.ListTools():
                return sorted(await service.lookups.tool_names(request.preset))
            case _:
                return await self._settings.call(request, key)
        return None

    async def command(self, command: PanelCommand) -> str:
        with _coded():
            child = await self._start(requests.parse_command(command.session, command.text), command.key)
        verb = "Queued" if child.status == "queued" else "Started"
        return f"{verb} {wording.quote(child.name)}. Its result comes to this session."

    async def watch(self, params: object) -> AsyncGenerator[Family | Setup, None]:
        views: AsyncGenerator[Family | Setup, None]
        match request := requests.parse(requests.WATCH, params):
            case requests.WatchFamily():
                views = watch_family(self._service, request.session)
            case requests.WatchSetup():
                views = self._settings.watch(request.project)
        async with aclosing(views):
            async for view in views:
                yield view

    def _child(self, id_: str, *, ended: bool = False) -> Child:
        child = self._service.views.child(id_)
        if child is None or (child.ended and not ended):
            raise CallError("This subagent has ended.", code="ended")
        return child

    async def _act(self, request: requests.ChildAction, key: str) -> None:
        service = self._service
        # An archived child still has its checkout.
        child = self._child(request.child, ended=request.action in ("merge", "discard"))
        match request:
            case requests.MessageChild():
                await service.mail.send(child, request.text, key=key, by_person=True)
            case requests.InterruptChild():
                await service.children.interrupt(child)
            case requests.DeleteChild():
                deletion = await service.children.delete(child.parent, [child.name], key=key)
                if refusal := deletion.refused.get(child.name):
                    raise CallError(refusal, code="elsewhere")
            case requests.MergeChild():
                if (merge := await service.checkouts.merge(child, None, key=key)).status == "check-failed":
                    code = "parent-fails" if merge.parent_fails else "result-fails"
                    raise CallError(f"Nothing was merged: {check_wording.failed_merge(merge)}", code=code)
            case requests.DiscardChanges():
                await service.checkouts.discard(child)
            case requests.HandBack():
                if files := conflicts(service.views.marks(child)):
                    await service.mail.send(child, work_wording.hand_back(files), key=key, by_person=True)

    async def _details(self, child: Child) -> Details:
        tasks = (await self._service.views.prompts([child]))[child.id]
        last = result_of(self._service.views.overview(self._child(child.id, ended=True), whole=True))
        return Details(tasks=tasks, answer=last.text if last else "")

    async def _start(self, request: requests.StartChild, key: str) -> Child:
        service = self._service
        caller = await service.lookups.caller(request.session)
        numbered = (f"{request.template} {count}" for count in itertools.count(2))
        names = itertools.chain([request.template], numbered)
        name = request.name or next(name for name in names if not service.views.named(caller.id, name))
        return await service.children.start(
            Order(caller=caller, name=name, template=request.template, prompt=request.prompt, key=key, by_person=True)
        )


@contextmanager
def _coded() -> Iterator[None]:
    """The code ends the message, since DSH logs only text for a command and the chat is drawn from that log."""
    try:
        yield
    except CallError as error:
        if not error.code:
            raise
        subject = f" {wording.quote(error.subject)}" if error.subject else ""
        raise CallError(f"{error} [{error.code}{subject}]") from None
