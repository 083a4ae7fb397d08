"""The life of a child, as one table. A trigger that a state does not list changes nothing."""

from enum import StrEnum
from typing import Literal

Status = Literal["queued", "working", "idle", "ended"]


class ChildState(StrEnum):
    QUEUED = "queued"  # has work, and waits for one of its parent's slots
    WORKING = "working"  # holds a slot
    AWAITING_JOBS = "awaiting-jobs"  # its turn is over, and the end of a background job will wake it
    JOBS_LEFT = "jobs-left"  # the same, but for so long that nobody waits any more
    IDLE = "idle"
    STOPPING = "stopping"  # the stop is on record, and the host has yet to carry it out
    STOPPED = "stopped"  # only its parent or a person can wake it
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
    STOP = "stop"
    HALTED = "the stop cut work short"
    NOTHING_CUT = "the stop came after the work"
    ARCHIVED = "archived"
    RESTORED = "restored"
    DELETE = "delete"
    RELEASED = "all that it held is released"


_S, _T = ChildState, Trigger
_WHILE_ALIVE = {_T.ARCHIVED: _S.ENDED, _T.DELETE: _S.DELETING}
# A person does not wait for a slot.
_UNLESS_STOPPED = {**_WHILE_ALIVE, _T.STOP: _S.STOPPING, _T.ADDRESSED: _S.WORKING, _T.RAN: _S.WORKING}
_AT_REST = {**_UNLESS_STOPPED, _T.PROMPTED: _S.QUEUED, _T.WOKEN: _S.QUEUED, _T.RESTED: _S.IDLE}

TRANSITIONS: dict[ChildState, dict[Trigger, ChildState]] = {
    _S.QUEUED: {**_UNLESS_STOPPED, _T.GOT_SLOT: _S.WORKING, _T.RESTED: _S.IDLE, _T.LEFT_JOBS: _S.AWAITING_JOBS},
    _S.WORKING: {**_UNLESS_STOPPED, _T.RESTED: _S.IDLE, _T.LEFT_JOBS: _S.AWAITING_JOBS},
    _S.AWAITING_JOBS: {**_AT_REST, _T.WAITED_OUT: _S.JOBS_LEFT},
    _S.JOBS_LEFT: {**_AT_REST},
    _S.IDLE: {**_AT_REST, _T.LEFT_JOBS: _S.AWAITING_JOBS},
    _S.STOPPING: {**_WHILE_ALIVE, _T.HALTED: _S.STOPPED, _T.NOTHING_CUT: _S.IDLE},
    _S.STOPPED: {**_WHILE_ALIVE, _T.PROMPTED: _S.QUEUED, _T.ADDRESSED: _S.WORKING},
    _S.ENDED: {_T.RESTORED: _S.IDLE, _T.HALTED: _S.STOPPED, _T.DELETE: _S.DELETING},
    _S.DELETING: {_T.RELEASED: _S.DELETED},
    _S.DELETED: {},
}

RUNNING = frozenset({_S.WORKING, _S.AWAITING_JOBS, _S.JOBS_LEFT})
"""Something of it runs in a host."""
BUSY = frozenset({_S.QUEUED, _S.WORKING, _S.AWAITING_JOBS, _S.STOPPING})
"""Its parent can expect to hear from it."""
ACTIVE = BUSY | RUNNING
"""A stop has something to end."""
HALTING = frozenset({_S.STOPPING, _S.STOPPED})
DELETED = frozenset({_S.DELETING, _S.DELETED})

_STATUSES: dict[ChildState, Status] = {
    _S.QUEUED: "queued",
    _S.WORKING: "working",
    _S.STOPPING: "working",
    **dict.fromkeys((_S.ENDED, *DELETED), "ended"),
}


def after(state: ChildState, trigger: Trigger) -> ChildState:
    return TRANSITIONS[state].get(trigger, state)


def status(state: ChildState) -> Status:
    """The four words that tools and programs see."""
    return _STATUSES.get(state, "idle")


def observed(*, running: bool, stepped: bool, archived: bool, has_mail: bool, has_jobs: bool) -> Trigger:
    """What a look at its open session means. A turn that has not `stepped` may still be waiting for a slot."""
    if running:
        return Trigger.RAN if stepped else Trigger.WOKEN
    if archived:
        return Trigger.ARCHIVED
    if has_mail:
        return Trigger.WOKEN
    return Trigger.LEFT_JOBS if has_jobs else Trigger.RESTED
