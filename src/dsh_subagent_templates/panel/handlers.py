"""The three methods that `plugin/remote.mjs` passes on."""

import itertools
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ..core.children.child import Child
from ..core.delivery import wording
from ..core.errors import CallError
from ..host.protocol import PanelCall, PanelCommand
from ..service.facade import Order, Service
from . import requests
from .setup import verdict
from .shapes import Family, Setup, ShownProblem, TemplateChoice
from .streams import watch_family, watch_setup


class Panel:
    """The bridge repeats a call that our crash cut short, under the same `key`."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def call(self, call: PanelCall) -> list[TemplateChoice] | list[str] | list[ShownProblem] | None:
        service, key = self._service, call.key
        match request := requests.parse(requests.CALL, call.request):
            case requests.StartChild():
                await self._start(request, key)
            case requests.MessageChild():
                await service.send(self._child(request.child), request.text, key=key, by_person=True)
            case requests.InterruptChild():
                await service.interrupt(self._child(request.child))
            case requests.DeleteChild():
                await self._delete(self._child(request.child), key)
            case requests.StopAll():
                await service.interrupt_all(request.session)
            case requests.ListTemplates():
                catalog = await service.settings.catalog((await service.lookups.caller(request.session)).root)
                templates = (entry.template for entry in catalog.entries.values())
                return [TemplateChoice(id=it.id, name=it.name, description=it.description) for it in templates]
            case requests.ListTools():
                return sorted(await service.lookups.tool_names(request.preset))
            case requests.CheckDraft():
                return await verdict(service.settings, request.config)
        return None

    async def command(self, command: PanelCommand) -> str:
        child = await self._start(requests.parse_command(command.session, command.text), command.key)
        verb = "Queued" if child.status == "queued" else "Started"
        return f"{verb} {wording.quote(child.name)}. Its result comes to this session."

    async def watch(self, params: object) -> AsyncGenerator[Family | Setup, None]:
        views: AsyncGenerator[Family | Setup, None]
        match request := requests.parse(requests.WATCH, params):
            case requests.WatchFamily():
                views = watch_family(self._service, request.session)
            case requests.WatchSetup():
                views = watch_setup(self._service, request.project)
        async with aclosing(views):
            async for view in views:
                yield view

    def _child(self, id_: str) -> Child:
        child = self._service.views.child(id_)
        if child is None or child.ended:
            raise CallError("This subagent has ended.")
        return child

    async def _start(self, request: requests.StartChild, key: str) -> Child:
        service = self._service
        caller = await service.lookups.caller(request.session)
        numbered = (f"{request.template} {count}" for count in itertools.count(2))
        names = itertools.chain([request.template], numbered)
        name = request.name or next(name for name in names if not service.views.named(caller.id, name))
        return await service.start(
            Order(caller=caller, name=name, template=request.template, prompt=request.prompt, key=key, by_person=True)
        )

    async def _delete(self, child: Child, key: str) -> None:
        deletion = await self._service.delete(child.parent, [child.name], key=key)
        if refusal := deletion.refused.get(child.name):
            raise CallError(refusal)
