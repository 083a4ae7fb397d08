"""The life of any session, top ones too, as one pure function. Only this file sets or lifts a stop."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from . import states
from .causes import TASK_FAILURES, Cause
from .states import SessionState, Trigger

_S, _T = SessionState, Trigger


@dataclass(frozen=True)
class Stop:
    """The event that stops a session, which is then kept as the reason until the stop is lifted."""

    outcome: Literal["interrupted", "budget", "failed", "restart"] = "interrupted"
    cause: Cause | None = None
    pauses: bool = False
    """Only the end or the cap of the run stops the session, so it is paused."""
    by_person: bool = False
    """A person's Stop button has ended the turn already."""
    cut: bool = False
    """Work is known to have been cut short, in the session or below it."""
    found: SessionState = SessionState.IDLE
    """The state that the session was in. `step` fills this in."""
    overtaken_by: "Stop | None" = None
    """For a failure: a stop from outside that came while it was carried out, so that no other attempt may follow."""

    @property
    def is_failure(self) -> bool:
        """The session is stopped for how its own task went."""
        return self.cause is not None and self.cause.code in (*TASK_FAILURES, "start")


@dataclass(frozen=True)
class JobsEnded:
    """A stop has ended these background jobs."""

    labels: tuple[str, ...]


@dataclass(frozen=True)
class Halted:
    """The host has carried out the stop, in the session and in all below it."""

    has_work: bool = False
    """A message was unread, or an answer was still owed."""
    open_turn: int | None = None
    """The number of a turn whose end is not in the log yet."""


Event = Trigger | Stop | JobsEnded | Halted


class Effect(Enum):
    """What the ledger must do in the same transaction as a step."""

    FAIL_PROMPTS = auto()  # the parent learns that the task failed, so the task must not run later
    REPORT_STOP = auto()
    WITHDRAW_REPORT = auto()  # the report of a stop that was only a pause is no longer true
    DROP_PROMPTS = auto()
    DROP_MAIL = auto()
    STOP_BELOW = auto()


@dataclass(frozen=True)
class Life:
    state: SessionState = SessionState.IDLE
    is_top: bool = False
    """A top session needs no slot, and has no parent to report a stop to."""
    stop: Stop | None = None
    stops: int = 0
    """How many stops were reported, which gives each report its own id."""
    stopped_turn: int | None = None
    """A turn that was reported as stopped before its end was read, so a restart that cut it is no news."""
    ended_jobs: tuple[str, ...] = ()
    untold: bool = False
    """The session has yet to be told what a stop ended. Its next request carries that note."""
    resumed: bool = False
    """A pause was lifted and no request has followed, so the messages that the pause left in the inbox are due."""
    muted: bool = False
    """After Stop all, until a person or its parent speaks: no child's message wakes the session, and it starts none."""


def step(life: Life, event: Event) -> tuple[Life, tuple[Effect, ...]]:
    """The session's life after the event, and what must be done about it."""
    match event:
        case Stop():
            return _begin_stop(life, event), ()
        case JobsEnded() if life.state is _S.STOPPING and event.labels:
            return replace(life, ended_jobs=event.labels, untold=True), ()
        case Halted() if life.state is _S.STOPPING:
            return _end_stop(life, life.stop or Stop(), event)
        case Trigger():
            after = _move(_note(life, event), event)
            return after, _effects(life.state, after, event)
    return life, ()


def _begin_stop(life: Life, stop: Stop) -> Life:
    if life.is_top and life.stop:
        return replace(life, state=_S.STOPPING)  # a prompt may have reached it since; the first reason stands
    if life.state is _S.STOPPING and life.stop and life.stop.is_failure and not stop.is_failure:
        other = life.stop.overtaken_by
        return life if other and not other.pauses else replace(life, stop=replace(life.stop, overtaken_by=stop))
    if life.stop or life.state in states.ENDED:
        return life
    cut = stop.cut or life.state in (_S.QUEUED, _S.AWAITING_JOBS)
    return replace(life, state=_S.STOPPING, stop=replace(stop, found=life.state, cut=cut), resumed=False)


def _end_stop(life: Life, stop: Stop, halted: Halted) -> tuple[Life, tuple[Effect, ...]]:
    life = replace(life, state=_S.PAUSED if stop.pauses else _S.STOPPED)
    if life.is_top:
        return life, ()
    awaited_jobs = life.ended_jobs and stop.found is not _S.JOBS_LEFT
    if not (stop.cut or halted.has_work or halted.open_turn is not None or awaited_jobs):
        return replace(life, state=_S.IDLE, stop=None), ()  # the stop came after the work
    effects = (Effect.FAIL_PROMPTS, Effect.REPORT_STOP) if stop.outcome == "failed" else (Effect.REPORT_STOP,)
    return replace(life, stops=life.stops + 1, untold=True, stopped_turn=halted.open_turn), effects


def _note(life: Life, trigger: Trigger) -> Life:
    """What a trigger changes apart from the state."""
    match trigger:
        case _T.PROMPTED | _T.ADDRESSED if life.state not in (_S.STOPPING, *states.ENDED):
            return replace(life, stop=None, muted=False)
        case _T.RESUMED if life.is_top:
            return replace(life, state=_S.IDLE, stop=None)  # a new process owns the run, however the last one ended
        case _T.RESUMED if life.state is _S.PAUSED:
            return replace(life, stop=None, resumed=True)
        case _T.KEPT_STOPPED if life.stop:
            return replace(life, stop=replace(life.stop, pauses=False))
        case _T.TURN_CUT if life.stop:
            return replace(life, stop=replace(life.stop, cut=True))
        case _T.TASK_READ if life.stop is None:
            return replace(life, stopped_turn=None)  # the turn began while the stop was under way, and has outlived it
        case _T.STEPPED:
            return replace(life, untold=False, ended_jobs=(), resumed=False)
        case _T.CHILDREN_STOPPED:
            return replace(life, untold=True)
        case _T.MUTED | _T.UNMUTED:
            return replace(life, muted=trigger is _T.MUTED)
    return life


def _move(life: Life, trigger: Trigger) -> Life:
    state = states.TRANSITIONS[life.state].get(trigger, life.state)
    if trigger is _T.RESTORED and life.state is _S.ENDED and life.stop:
        state = _S.STOPPED  # taking a child out of the archive is not speaking to it
    if life.is_top and state is _S.QUEUED:
        state = _S.WORKING
    return life if state is life.state else replace(life, state=state)


def _effects(was: SessionState, life: Life, trigger: Trigger) -> tuple[Effect, ...]:
    if life.state is was or life.is_top:
        return ()
    if trigger is _T.RESUMED:
        return (Effect.WITHDRAW_REPORT,)
    if life.state not in states.ENDED:
        return ()
    drop = Effect.DROP_PROMPTS if life.state is _S.ENDED else Effect.DROP_MAIL
    return (drop,) if was in states.ENDED else (drop, Effect.STOP_BELOW)
