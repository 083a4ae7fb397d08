"""The methods that `plugin/remote.mjs` passes on."""

import itertools
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ..core import wording
from ..core.children.child import Child
from ..core.errors import CallError
from ..host.protocol import PanelCall, PanelCommand
from ..service.facade import Order, Service
from . import requests
from .family import FamilyFollower
from .questions import Questions
from .refusals import coded
from .review.desk import Desk
from .review.listing import WorkFollower
from .review.lookout import Lookout
from .review.shapes import Work
from .rows import result_of
from .search import Search
from .settings.page import SettingsPage
from .settings.wire import Setup
from .shapes import Details, Family, TemplateChoice
from .streams import Streams


class Panel:
    """The bridge repeats a call that our crash cut short, under the same `key`."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._settings = SettingsPage(service)
        self._streams, self._search = Streams(service), Search(service.views)
        self._lookout, self._questions = Lookout(service, self._streams.announce), Questions(self._streams.announce)
        self._desk = Desk(service, self._lookout)
        self.ask = self._questions.ask

    async def call(self, call: PanelCall) -> object:
        """`requests.ANSWERS` has the type of each answer."""
        with coded():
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
            case _ if isinstance(request, requests.WorkAction):
                return await self._review(request, key)
            case requests.MergeAll():
                return await self._desk.merge_all(request.snapshots, key)
            case requests.FindChildren():
                return await self._search.find(request.session, request.text)
            case requests.ContinueAll():
                await service.runs.continue_paused(request.session)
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
        with coded():
            child = await self._start(requests.parse_command(command.session, command.text), command.key)
        verb = "Queued" if child.status == "queued" else "Started"
        return f"{verb} {wording.quote(child.name)}. Its result comes to this session."

    async def watch(self, params: object) -> AsyncGenerator[Family | Work | Setup, None]:
        views: AsyncGenerator[Family | Work | Setup, None]
        match request := requests.parse(requests.WATCH, params):
            case requests.WatchFamily():
                family = FamilyFollower(self._service, self._lookout, self._questions, request.session)
                views = self._streams.follow(family)
            case requests.WatchWork():
                work = WorkFollower(self._service, self._lookout, self._desk, request.folder)
                views = self._streams.follow(work)
            case requests.WatchSetup():
                views = self._settings.watch(request.project)
        async with aclosing(views):
            async for view in views:
                yield view

    def _child(self, id_: str, *, ended: bool = False) -> Child:
        """The attempt that has the work now, whichever attempt's id is given."""
        views = self._service.views
        child = (known := views.child(id_)) and views.current(known)
        if child is None or (child.ended and not ended):
            raise CallError("This subagent has ended.", code="ended")
        return child

    async def _act(self, request: requests.ChildAction, key: str) -> None:
        service = self._service
        child = self._child(request.child)
        match request:
            case requests.MessageChild():
                await service.mail.send(child, request.text, key=key, by_person=True)
            case requests.AnswerQuestion():
                self._questions.answer(child.id, request.question, request.chosen, request.text)
            case requests.InterruptChild():
                await service.children.interrupt(child)
            case requests.DeleteChild():
                deletion = await service.children.delete(child.parent, [child.name], key=key)
                if refusal := deletion.refused.get(child.name):
                    raise CallError(refusal, code="elsewhere")
            case requests.HandBack():
                await self._desk.hand_back(child, key)

    async def _review(self, request: requests.WorkAction, key: str) -> object:
        child = self._child(request.child, ended=True)  # an archived child still has its checkout
        match request:
            case requests.ShowChanges():
                return await self._desk.show(child)
            case requests.MergeChild():
                return await self._desk.merge(child, request.snapshot, request.despite, key)
            case requests.DiscardChanges():
                await self._desk.discard(child, request.snapshot)
            case requests.UndoAction():
                await self._desk.undo(child, request.id)
        return None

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
