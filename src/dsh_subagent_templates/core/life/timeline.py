"""What happened to a child and when, and how its time divides into phases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from .states import SessionState

Phase = Literal["queued", "working", "person", "stalled", "jobs", "subagents", "provider"]
Handling = Literal["merged", "conflict", "discarded", "undone"]
"""What was done with an isolated child's work."""

_PHASES: dict[str, Phase] = {
    SessionState.QUEUED: "queued",
    SessionState.WORKING: "working",
    SessionState.AWAITING_JOBS: "jobs",
    SessionState.JOBS_LEFT: "jobs",
}
_PAUSES: dict[str, Phase | None] = {"person": "person", "stalled": "stalled", "provider": "provider", "down": None}


@dataclass(frozen=True)
class Mark:
    """The `note` of each kind:

    `state`: the new state. `paused`: `person`, `stalled`, `provider` or `down`, until `resumed` or a new state.
    `below`: `works` or `rests`, of the child's own subagents. `moved`: the route that it left.
    `reported`: the outcome. `conflict`: the files, as JSON.
    """

    kind: Literal["state", "paused", "resumed", "below", "moved", "reported"] | Handling
    at: float
    note: str = ""


@dataclass(frozen=True)
class Span:
    phase: Phase
    start: float
    end: float | None = None
    """None while it lasts."""


def last_about_files(marks: Sequence[Mark]) -> Mark | None:
    return next((mark for mark in reversed(marks) if mark.kind in ("reported", *get_args(Handling))), None)


def spans(marks: Iterable[Mark]) -> list[Span]:
    """In order, and without overlap. Time at rest has none."""
    found: list[Span] = []
    of_state: Phase | None = None
    of_below: Phase | None = None
    pause: str | None = None
    current: Span | None = None
    # A mark from the log is written after the states that followed it.
    for mark in sorted(marks, key=lambda mark: mark.at):
        if mark.kind == "state":
            of_state, pause = _PHASES.get(mark.note), None
        elif mark.kind == "below":
            of_below = "subagents" if mark.note == "works" else None
        elif mark.kind in ("paused", "resumed"):
            pause = mark.note or None
        phase = of_state and _PAUSES[pause] if pause else of_state or of_below
        if phase == (current and current.phase):
            continue
        if current and mark.at > current.start:
            found.append(Span(current.phase, current.start, mark.at))
        current = Span(phase, mark.at) if phase else None
    return [*found, current] if current else found
