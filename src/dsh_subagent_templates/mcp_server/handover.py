"""Acknowledges messages once the answer that holds them is on the wire, and takes that back on a cancel."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from ..core.errors import SubagentError
from ..core.messages.message import Message
from ..host.rpc import log_failure
from .parent import LazyParent

RequestId = str | int

_REMEMBERED = 100


@dataclass
class _Parcel:
    """The messages in one answer."""

    messages: list[Message]
    sent: bool = False
    cancelled: bool = False
    acknowledged: bool = False


class Handover:
    def __init__(self, host: LazyParent) -> None:
        self._host = host
        self._parcels: dict[RequestId, _Parcel] = {}
        """A cancel can cross its answer on the wire, so the latest parcels are kept after they were sent."""
        self._turn = asyncio.Lock()

    def unclaimed(self, messages: Collection[Message]) -> list[Message]:
        """The messages that no answer on its way holds."""
        parcels = (parcel for parcel in self._parcels.values() if not (parcel.acknowledged or parcel.cancelled))
        claimed = {message.id for parcel in parcels for message in parcel.messages}
        return [message for message in messages if message.id not in claimed]

    def claim(self, request: RequestId, messages: list[Message]) -> None:
        self._parcels.pop(request, None)  # a client may use an id again
        if messages:
            self._parcels[request] = _Parcel(messages)
        for old in [id_ for id_, parcel in self._parcels.items() if parcel.acknowledged][:-_REMEMBERED]:
            del self._parcels[old]

    async def send(self, request: RequestId, write: Callable[[], Awaitable[None]]) -> None:
        if (parcel := self._parcels.get(request)) is None:
            return await write()
        # The lock is taken first, because the client's next call can come before we learn that the write is done.
        async with self._turn:
            await write()
            parcel.sent = True
            return await self._record()

    async def cancel(self, request: RequestId) -> None:
        if parcel := self._parcels.get(request):
            parcel.cancelled = True
            await self.settle()

    async def settle(self) -> None:
        """Waits until every answer that was sent or cancelled so far is on record."""
        async with self._turn:
            await self._record()

    async def _record(self) -> None:
        """Records the sent and the cancelled parcels. What fails here is tried again before the next call."""
        if (parent := self._host.started) is None:
            return
        try:
            for request, parcel in list(self._parcels.items()):
                if parcel.cancelled:
                    if parcel.acknowledged:
                        await parent.runtime.guard(parent.service.mail.unacknowledge(parcel.messages))
                    self._parcels.pop(request, None)
                elif parcel.sent and not parcel.acknowledged:
                    await parent.runtime.guard(parent.service.mail.acknowledge(parcel.messages))
                    parcel.acknowledged = True
        except SubagentError as error:
            log_failure("recording which results the client has", error)
