"""Cuts messages so that those in one request take at most a quarter of the recipient's context window."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core import wording
from ...core.config.models import Route
from ...core.errors import HostError, StoreError
from ...core.life.reports import Report
from ...core.messages import room
from ...core.messages.message import Message
from ...host.client import Host
from ...store import Store


@dataclass
class ContextRoom:
    _host: Host
    _store: Store

    async def room(self, route: Route | None) -> int:
        """In bytes."""
        with contextlib.suppress(HostError):
            return room.room(await self._host.window(route) if route else None)
        return room.room(None)

    async def for_call(self, route: Route | None, calls: int = 1) -> int:
        """The bytes that each of so many calls may return to a model on this route."""
        return max(await self.room(route) // calls, room.LEAST_SHARE)

    async def fit_for_call(self, messages: Sequence[Message], route: Route | None, calls: int = 1) -> list[Message]:
        """All of the messages, cut so that together they fit what one call may return."""
        if sum(map(size_of, messages)) * calls <= room.ALWAYS_FITS:
            return list(messages)
        return self.fit(messages, max(await self.for_call(route, calls), len(messages) * room.LEAST_SHARE))

    def fit(self, messages: Sequence[Message], available: int) -> list[Message]:
        """The first messages, each within its fair share. The others do not fit at all."""
        shares = room.shares([size_of(message) for message in messages], available)
        return [self._shorten(message, share) for message, share in zip(messages, shares, strict=False)]

    def _shorten(self, message: Message, size: int) -> Message:
        if size_of(message) <= size:
            return message
        texts, body = self._store.long_texts, message.body
        text = body.text if isinstance(body, Report) else body
        try:
            file = (isinstance(body, Report) and body.whole_text_file) or texts.save(text)
        except StoreError:  # a full disk is no reason to send more than fits
            file = "that subagent's own session"

        def with_bytes(count: int) -> Message:
            start = room.clip(text, count)
            if isinstance(body, Report):
                return replace(message, body=body.model_copy(update={"text": start, "whole_text_file": file}))
            return replace(message, body=f"{start}\n{wording.cut_here(file)}")

        # The lines around the text take room too, and so does marking those that look like a notice.
        count = size
        while count > 0 and (excess := size_of(with_bytes(count)) - size) > 0:
            count -= excess
        return with_bytes(count)


def size_of(message: Message) -> int:
    return len(wording.render(message).encode())
