"""Serves the model route that stands for outside backends, whose children are ordinary sessions."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from ...core.config.models import Model
from ...core.delivery.log import MESSAGE_SOURCE, NOTICE_SOURCE, PERSON_SOURCE
from ...core.errors import CallError
from ...host.rpc import Handler
from ..engine import Engine
from ..messaging import Messaging
from . import export
from .agent import OutsideChild
from .chunks import Chunk, failure

_SPOKEN = (PERSON_SOURCE, MESSAGE_SOURCE, NOTICE_SOURCE)


class Incoming(Model):
    id: str
    kind: str | None = None
    text: str


class RouteRequest(Model):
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
    def __init__(self, engine: Engine, messaging: Messaging) -> None:
        self.handlers: dict[str, Handler] = {
            "backend.step": self._step,
            "backend.rest": lambda params: self._rest(params["id"], unloaded=params["unloaded"]),
            "backend.exports": lambda params: export.changed(engine, params["known"]),
            "backend.run": lambda params: export.run(engine, params),
        }
        self._engine, self._messaging = engine, messaging
        self._children: dict[str, OutsideChild] = {}

    async def close(self) -> None:
        """End every agent process."""
        await asyncio.gather(*(child.close() for child in list(self._children.values())))

    async def _step(self, params: Any) -> AsyncIterator[Chunk]:
        call = RouteRequest.model_validate(params)
        try:
            child = self._child(call)
        except CallError as refusal:
            yield failure(str(refusal))
            return
        spoken = {message.id: message.text for message in call.messages if message.kind in _SPOKEN}
        async for chunk in child.step(spoken, continuing=call.continuing, again=call.again):
            yield chunk

    def _child(self, call: RouteRequest) -> OutsideChild:
        child = self._engine.store.children.get(call.id or "")
        if not child or child.deleted or not child.spec.outside or child.spec.template.backend != call.backend:
            raise CallError(f"This route serves only subagents of backend `{call.backend}`. Pick another model.")
        if call.purpose:
            raise CallError(f"Backend `{call.backend}` keeps its own history, so it does no {call.purpose}.")
        if child.id not in self._children:
            self._children[child.id] = OutsideChild(self._engine, self._messaging, child, self._forget)
        return self._children[child.id]

    def _rest(self, session: str, *, unloaded: bool) -> None:
        if child := self._children.get(session):
            child.rest(unloaded=unloaded)

    def _forget(self, session: str) -> None:
        self._children.pop(session, None)
