"""Fires the registry's start and end events for children on DSH's own loop, whose turns no provider object drives."""

from collections.abc import Callable

from ...backends import Registry, Result
from ...backends.sessions import result_of
from ...core.life.states import SessionState
from ...store import Store
from ..ledger import Feed, Update


class ProviderEvents:
    """A run lasts for as long as the child holds a slot."""

    def __init__(self, store: Store, feed: Feed, registry: Registry) -> None:
        self._store, self._registry = store, registry
        self._endings: dict[str, Callable[[Result], None]] = {}
        feed.listen(self._on_update)

    async def close(self) -> None:
        while self._endings:
            self._endings.popitem()[1](Result(stop_reason="aborted"))

    def _on_update(self, update: Update) -> None:
        child, registry = update.child, self._registry
        if child is None or child.spec.outside or child.spec.from_registry:
            return
        if child.status == "working":
            if child.state is SessionState.WORKING and child.id not in self._endings:
                self._endings[child.id] = registry.begin(registry.of(child.spec.template).name)
        elif end := self._endings.pop(child.id, None):
            last = None if child.ended else self._store.tasks.last_report(child.id)
            end(result_of(last) if last else Result(stop_reason="aborted"))
