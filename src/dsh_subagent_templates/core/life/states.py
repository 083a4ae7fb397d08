"""The states of a session, and the table of moves between them. A trigger that a state does not list moves nothing."""

from enum import StrEnum
from typing import Literal

Status = Literal["queued", "working", "idle", "ended"]


class SessionState(StrEnum):
    QUEUED = "queued"  # has work, and waits for one of its parent's slots
    WORKING = "working"  # holds a slot
    AWAITING_JOBS = "awaiting-jobs"  # its turn is over, and the end of a background job will wake it
    JOBS_LEFT = "jobs-left"  # its jobs have run for so long that its parent no longer waits for them
    IDLE = "idle"
    STOPPING = "stopping"  # the stop is on record, and the host has yet to carry it out
    STOPPED = "stopped"  # only its parent or a person can wake it
    PAUSED = "paused"  # stopped by the end or the cap of its run, so it also goes on when that run is taken up again
    ENDED = "ended"  # archived or missing, which the user can undo
    DELETING = "deleting"
    DELETED = "deleted"


class Trigger(StrEnum):
    PROMPTED = "its parent spoke"
    ADDRESSED = "a person spoke"
    WOKEN = "a result or a job wants a turn"
    GOT_SLOT = "a slot is free"
    RAN = "the host ran it without asking"
    RESTED = "nothing is left to do"
    LEFT_JOBS = "only jobs run"
    WAITED_OUT = "its jobs take too long"
    RESUMED = "its run was taken up again"
    KEPT_STOPPED = "somebody wants it to stay stopped"
    ARCHIVED = "archived"
    RESTORED = "restored"
    DELETE = "delete"
    RELEASED = "all that it held is released"
    # These move no state. `step` notes them in the rest of a session's life.
    TURN_CUT = "its log shows a turn that a stop cut short"
    TASK_READ = "its log shows the message of a new task"
    STEPPED = "its log shows a new request"
    CHILDREN_STOPPED = "it has yet to hear that its children stay stopped"
    MUTED = "a person stopped all work below it"
    UNMUTED = "a person gave work to a session below it"


_S, _T = SessionState, Trigger
_WHILE_ALIVE = {_T.ARCHIVED: _S.ENDED, _T.DELETE: _S.DELETING}
_SPOKEN_TO = {**_WHILE_ALIVE, _T.PROMPTED: _S.QUEUED, _T.ADDRESSED: _S.WORKING}  # a person does not wait for a slot
_AT_REST = {**_SPOKEN_TO, _T.RAN: _S.WORKING, _T.WOKEN: _S.QUEUED, _T.RESTED: _S.IDLE}
_AT_WORK = {**_WHILE_ALIVE, _T.RESTED: _S.IDLE, _T.LEFT_JOBS: _S.AWAITING_JOBS}

TRANSITIONS: dict[SessionState, dict[Trigger, SessionState]] = {
    _S.QUEUED: {**_AT_WORK, _T.GOT_SLOT: _S.WORKING, _T.ADDRESSED: _S.WORKING, _T.RAN: _S.WORKING},
    _S.WORKING: {**_AT_WORK},
    _S.AWAITING_JOBS: {**_AT_REST, _T.WAITED_OUT: _S.JOBS_LEFT},
    _S.JOBS_LEFT: {**_AT_REST},
    _S.IDLE: {**_AT_REST, _T.LEFT_JOBS: _S.AWAITING_JOBS},
    _S.STOPPING: {**_WHILE_ALIVE},
    _S.STOPPED: {**_SPOKEN_TO},
    _S.PAUSED: {**_SPOKEN_TO, _T.RESUMED: _S.QUEUED, _T.KEPT_STOPPED: _S.STOPPED},
    _S.ENDED: {_T.RESTORED: _S.IDLE, _T.DELETE: _S.DELETING},
    _S.DELETING: {_T.RELEASED: _S.DELETED},
    _S.DELETED: {},
}
"""The ways into and out of `stopping` depend on the stop, so they are in `step`."""

RUNNING = frozenset({_S.WORKING, _S.AWAITING_JOBS, _S.JOBS_LEFT})
"""A turn or a job of the session runs in a host."""
BUSY = frozenset({_S.QUEUED, _S.WORKING, _S.AWAITING_JOBS, _S.STOPPING})
"""The parent can expect to hear from the session."""
ACTIVE = BUSY | RUNNING
"""A stop has something to end."""
HALTED = frozenset({_S.STOPPED, _S.PAUSED})
DELETED = frozenset({_S.DELETING, _S.DELETED})
ENDED = DELETED | {_S.ENDED}

_STATUSES: dict[SessionState, Status] = {
    _S.QUEUED: "queued",
    _S.WORKING: "working",
    _S.STOPPING: "working",
    **dict.fromkeys(ENDED, "ended"),
}


def status(state: SessionState) -> Status:
    """The four words that tools and programs see."""
    return _STATUSES.get(state, "idle")


def observed(*, running: bool, stepped: bool, archived: bool, has_mail: bool, has_jobs: bool) -> Trigger:
    """What a look at an open session means. A turn that has not `stepped` may still be waiting for a slot."""
    if running:
        return Trigger.RAN if stepped else Trigger.WOKEN
    if archived:
        return Trigger.ARCHIVED
    if has_mail:
        return Trigger.WOKEN
    return Trigger.LEFT_JOBS if has_jobs else Trigger.RESTED
