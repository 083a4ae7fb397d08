"""Serves the model route that stands for outside backends, whose children are ordinary sessions."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from ...core.config.models import Model
from ...core.delivery.log import MESSAGE_SOURCE, NOTICE_SOURCE
from ...core.errors import CallError
from ...host.rpc import Handler
from ..facade import Service
from . import export
from .agent import OutsideChild
from .chunks import Chunk, failure

_SPOKEN = ("user", MESSAGE_SOURCE, NOTICE_SOURCE)


class Incoming(Model):
    id: str
    kind: str | None = None
    text: str


class Call(Model):
    """DSH asks the route for one step."""

    id: str | None = None
    backend: str
    purpose: str | None = None
    continuing: bool
    """The last step left the agent at work."""
    again: bool = False
    """A process that has died was asked for this step too."""
    messages: list[Incoming]
    """Those since the last answer, DSH's own context among them."""


class Outside:
    def __init__(self, service: Service) -> None:
        self.handlers: dict[str, Handler] = {
            "backend.step": self._step,
            "backend.rest": lambda params: self._rest(params["id"], unloaded=params["unloaded"]),
            "backend.exports": lambda params: export.changed(service, params["known"]),
            "backend.run": lambda params: export.run(service, params),
        }
        self._service = service
        self._children: dict[str, OutsideChild] = {}

    async def close(self) -> None:
        """End every agent process."""
        await asyncio.gather(*(child.close() for child in list(self._children.values())))

    async def _step(self, params: Any) -> AsyncIterator[Chunk]:
        call = Call.model_validate(params)
        try:
            child = self._child(call)
        except CallError as refusal:
            yield failure(str(refusal))
            return
        spoken = {message.id: message.text for message in call.messages if message.kind in _SPOKEN}
        async for chunk in child.step(spoken, continuing=call.continuing, again=call.again):
            yield chunk

    def _child(self, call: Call) -> OutsideChild:
        child = self._service.store.children.get(call.id or "")
        template = child.spec.template if child and not child.deleted else None
        if not (child and template and template.outside and template.backend == call.backend):
            raise CallError(f"This route serves only subagents of backend `{call.backend}`. Pick another model.")
        if call.purpose:
            raise CallError(f"Backend `{call.backend}` keeps its own history, so it does no {call.purpose}.")
        if child.id not in self._children:
            self._children[child.id] = OutsideChild(self._service, child, self._forget)
        return self._children[child.id]

    def _rest(self, session: str, *, unloaded: bool) -> None:
        if child := self._children.get(session):
            child.rest(unloaded=unloaded)

    def _forget(self, session: str) -> None:
        self._children.pop(session, None)
