"""Fires the registry's start and end events for children on DSH's own loop, whose turns no provider object drives."""

from collections.abc import Callable

from ..backends import Result
from ..backends.sessions import result_of
from ..core.children.lifecycle import ChildState
from .engine import Engine
from .reconciler.feed import Change


class ProviderEvents:
    """A run lasts for as long as the child holds a slot."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._endings: dict[str, Callable[[Result], None]] = {}
        engine.feed.listen(self._on_change)

    def close(self) -> None:
        while self._endings:
            self._endings.popitem()[1](Result(stop_reason="aborted"))

    def _on_change(self, change: Change) -> None:
        child, registry = change.child, self._engine.settings.registry
        if child is None or child.spec.outside or child.spec.from_registry:
            return
        if child.status == "working":
            if child.state is ChildState.WORKING and child.id not in self._endings:
                self._endings[child.id] = registry.begin(registry.of(child.spec.template).name)
        elif end := self._endings.pop(child.id, None):
            last = None if child.ended else self._engine.store.answers.last(child.id)
            end(result_of(last.outcome, last.text, last.cause) if last else Result(stop_reason="aborted"))
