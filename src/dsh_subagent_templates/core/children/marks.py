"""What happened to a child and when, and how its time divides."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .lifecycle import ChildState

Phase = Literal["queued", "working", "person", "stalled", "jobs"]

_PHASES: dict[str, Phase] = {
    ChildState.QUEUED: "queued",
    ChildState.WORKING: "working",
    ChildState.AWAITING_JOBS: "jobs",
    ChildState.JOBS_LEFT: "jobs",
}
_PAUSES: dict[str, Phase | None] = {"person": "person", "stalled": "stalled", "down": None}


@dataclass(frozen=True)
class Mark:
    """The `note` of each kind:

    `state`: the new state. `paused`: `person`, `stalled` or `down`, which lasts until `resumed` or a new state.
    `moved`: the route that it left. `reported`: the outcome. `conflict`: the files, as JSON.
    """

    kind: Literal["state", "paused", "resumed", "moved", "reported", "merged", "conflict", "discarded"]
    at: float
    note: str = ""


@dataclass(frozen=True)
class Span:
    phase: Phase
    start: float
    end: float | None = None
    """None while it lasts."""


def spans(marks: Iterable[Mark]) -> list[Span]:
    """In order, and without overlap. Time at rest has none."""
    found: list[Span] = []
    of_state: Phase | None = None
    current: Span | None = None
    # A mark from the log is written after the states that followed it.
    for mark in sorted(marks, key=lambda mark: mark.at):
        if mark.kind == "state":
            phase = of_state = _PHASES.get(mark.note)
        elif mark.kind == "paused":
            phase = of_state and _PAUSES[mark.note]
        elif mark.kind == "resumed":
            phase = of_state
        else:
            continue
        if phase == (current and current.phase):
            continue
        if current and mark.at > current.start:
            found.append(Span(current.phase, current.start, mark.at))
        current = Span(phase, mark.at) if phase else None
    return [*found, current] if current else found
