"""Serves the model route that stands for outside backends, whose children are ordinary sessions."""

import asyncio
from collections.abc import AsyncGenerator, Callable

from ...core.children.child import Child
from ...core.errors import CallError
from ...core.log.events import MESSAGE_SOURCE, NOTICE_SOURCE, PERSON_SOURCE
from ...host import methods
from ...host.outside_protocol import Chunk, Rest, RouteRequest
from ...host.rpc import Handler
from ...store import Store
from ..reconciler.unloading import Unloading
from .agent import OutsideChild
from .chunks import failure
from .export import Exports

_SPOKEN = (PERSON_SOURCE, MESSAGE_SOURCE, NOTICE_SOURCE)


class Outside:
    def __init__(
        self, store: Store, unloading: Unloading, exports: Exports, make: Callable[[Child], OutsideChild]
    ) -> None:
        served = [
            methods.BACKEND_STEP.served_by(self._step),
            methods.BACKEND_REST.served_by(self._rest),
            methods.BACKEND_EXPORTS.served_by(lambda asked: exports.changed(asked.known)),
            methods.BACKEND_RUN.served_by(exports.run),
        ]
        self.handlers: dict[str, Handler] = dict(served)
        self._store, self._make = store, make
        self._children: dict[str, OutsideChild] = {}
        unloading.spare(lambda id_: id_ in self._children and self._children[id_].is_irreplaceable)

    async def close(self) -> None:
        """End every agent process."""
        await asyncio.gather(*(child.close() for child in list(self._children.values())))

    async def _step(self, call: RouteRequest) -> AsyncGenerator[Chunk, None]:
        try:
            child = self._child(call)
        except CallError as refusal:
            yield failure(str(refusal))
            return
        spoken = {message.id: message.text for message in call.messages if message.kind in _SPOKEN}
        async for chunk in child.step(spoken, continuing=call.continuing, again=call.again):
            yield chunk

    def _child(self, call: RouteRequest) -> OutsideChild:
        child = self._store.children.get(call.id or "")
        if not child or child.deleted or not child.spec.outside or child.spec.template.backend != call.backend:
            raise CallError(f"This route serves only subagents of backend `{call.backend}`. Pick another model.")
        if call.purpose:
            raise CallError(f"Backend `{call.backend}` keeps its own history, so it does no {call.purpose}.")
        if child.id not in self._children:
            self._children[child.id] = self._make(child)
            self._children[child.id].on_closed = lambda: self._children.pop(child.id, None)
        return self._children[child.id]

    def _rest(self, rest: Rest) -> None:
        if child := self._children.get(rest.id):
            child.rest(unloaded=rest.unloaded)
