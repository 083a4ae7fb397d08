"""The writes that must stay consistent with each other: messages, child states and the queue at the cap."""

import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace

from ...core.children.child import Child, ChildState
from ...core.delivery.messages import Message, State
from ...core.delivery.reports import Report
from ...store import Store
from ..settings import Settings
from .feed import Change, Feed


class Ledger:
    """Its methods are for the body of `write`, which announces their changes after the commit."""

    def __init__(self, store: Store, settings: Settings, feed: Feed) -> None:
        self._store = store
        self._settings = settings
        self._feed = feed
        self._changes: list[Change] = []
        self._queues: set[str] = set()

    @asynccontextmanager
    async def write(self, *, durable: bool = True) -> AsyncIterator[None]:
        async with self._store.write(durable=durable):
            changes = self._changes = []
            self._queues = set()
            yield
            for parent in tuple(self._queues):
                self._admit(parent)
        for change in changes:
            self._feed.publish(change)

    def announce(self, change: Change) -> None:
        self._changes.append(change)

    def review_queue(self, parent: str) -> None:
        self._queues.add(parent)

    def is_full(self, parent: str) -> bool:
        working = self._store.children.count(parent, ChildState.WORKING)
        return working >= self._settings.config.max_active_subagents

    def move(self, child: Child, state: ChildState) -> None:
        """`QUEUED` asks for a slot; it becomes `WORKING` at once if one is free and nobody is ahead."""
        children = self._store.children
        if state is ChildState.QUEUED and not self.is_full(child.parent):
            ahead = children.ids_in(child.parent, ChildState.QUEUED, 1)
            state = state if ahead else ChildState.WORKING
        if state is ChildState.QUEUED:
            children.enqueue(child)
        else:
            children.set_state(child.id, state)
        self.announce(Change("state", child.id, replace(child, state=state)))
        self.review_queue(child.parent)

    def post(self, message: Message) -> None:
        """Record a message. Its id absorbs repeats."""
        store = self._store
        if store.outbox.has(message.id):
            return
        if isinstance(message.body, Report):
            message = replace(message, body=store.long_texts.shorten(message.body))
            if (sender := store.children.get(message.sender)) and sender.awaited_by:
                message = replace(message, state=State.HELD, call_key=sender.awaited_by)
                store.children.stop_awaiting(sender.id)
        recipient = store.children.get(message.recipient)
        if recipient and recipient.deleted:
            message = replace(message, state=State.DROPPED, reason="its recipient was deleted")
        store.outbox.add(message)
        self.announce(Change("message", message.recipient, message=message))
        if recipient and recipient.state is ChildState.IDLE:
            self.move(recipient, ChildState.QUEUED)

    def drop(self, messages: Iterable[Message], reason: str) -> None:
        for message in messages:
            self._store.outbox.update(replace(message, state=State.DROPPED, reason=reason, changed_at=time.time()))
            self.announce(Change("log", message.recipient))

    def _admit(self, parent: str) -> None:
        children = self._store.children
        free = self._settings.config.max_active_subagents - children.count(parent, ChildState.WORKING)
        for id_ in children.ids_in(parent, ChildState.QUEUED, max(free, 0)):
            children.set_state(id_, ChildState.WORKING)
            self.announce(Change("state", id_, children.get(id_)))
