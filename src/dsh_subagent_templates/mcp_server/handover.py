"""Acknowledges messages once the answer that holds them is on the wire, and takes that back on a cancel."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from ..core.delivery.messages import Message
from ..core.errors import SubagentError
from ..host.rpc import log_failure
from .parent import Parent

RequestId = str | int

_REMEMBERED = 100


@dataclass
class _Parcel:
    parent: Parent
    messages: list[Message]
    acknowledged: bool = False


class Handover:
    def __init__(self) -> None:
        self._parcels: dict[RequestId, _Parcel] = {}
        """A cancel can cross its answer on the wire, so the latest are kept after they were sent."""
        self._turn = asyncio.Lock()

    async def settled(self) -> None:
        """Until what the client did before its next call is on record."""
        async with self._turn:
            pass

    def unclaimed(self, messages: Collection[Message]) -> list[Message]:
        """Those that no answer holds."""
        parcels = (parcel for parcel in self._parcels.values() if not parcel.acknowledged)
        claimed = {message.id for parcel in parcels for message in parcel.messages}
        return [message for message in messages if message.id not in claimed]

    def claim(self, request: RequestId, parent: Parent, messages: list[Message]) -> None:
        self._parcels.pop(request, None)
        if messages:
            self._parcels[request] = _Parcel(parent, messages)
        for old in [id_ for id_, parcel in self._parcels.items() if parcel.acknowledged][:-_REMEMBERED]:
            del self._parcels[old]

    async def written(self, request: RequestId) -> None:
        async with self._turn:
            if (parcel := self._parcels.get(request)) and not parcel.acknowledged:
                try:
                    await parcel.parent.runtime.guard(parcel.parent.service.acknowledge(parcel.messages))
                    parcel.acknowledged = True
                except SubagentError as error:  # they stay claimed, so this process does not repeat them
                    log_failure("results were handed over, but that is not on record", error)

    async def cancelled(self, request: RequestId) -> None:
        async with self._turn:
            if (parcel := self._parcels.pop(request, None)) and parcel.acknowledged:
                try:
                    await parcel.parent.runtime.guard(parcel.parent.service.unacknowledge(parcel.messages))
                except SubagentError as error:
                    log_failure("the results of a cancelled call cannot be offered again", error)
