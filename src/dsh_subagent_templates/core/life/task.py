"""A task: what a session does from one message of its parent, or of a person, to the next."""

from dataclasses import dataclass, field, replace

from .accounts import Tally
from .causes import Cause
from .waiting import Wait


@dataclass(frozen=True)
class Check:
    """The run of a template's `verify` at the end of a turn."""

    turn: int
    step: int
    """The check followed this step, and says nothing about later ones."""
    running: bool = False
    put_off: bool = False
    """It was not run, because the child's own subagents still work."""
    passed: bool = False
    ending: str = ""
    output: str = ""
    edited: tuple[str, ...] = ()
    """It passed, but only with the child's own edits to these files."""
    mendable: bool = True
    """False if it failed through no fault of the work."""


@dataclass
class Task:
    """The store keeps its prompt and its latest report beside it."""

    number: int = 0
    """Counts the session's tasks in the order in which they were given."""
    message: str = ""
    """The id of the message that gave it."""
    given_at: float = 0
    given: Tally = field(default_factory=Tally)
    """The session's account at that moment. The task's budget counts from here."""
    begun: int = 0
    """Counts the tasks in the order in which the session read them. 0 while the message is unread."""
    counted_from: Tally = field(default_factory=Tally)
    """Where the usage in its reports begins: at the last report before it, so that no work goes unreported."""
    counted_to: Tally | None = None
    """The account at its latest report."""
    said: str = ""
    """The child's last words, for a report that no turn's end brings."""
    calls: int = 0
    """The tool calls in its turns that have ended."""
    check: Check | None = None
    repairs: dict[str, int] = field(default_factory=dict)
    """How often the answer was sent back since the last report, by the code of the cause."""
    put_off: Cause | None = None
    """The child ended its turn to wait, with no acceptable answer. It is asked for one if nothing else wakes it."""
    restarts: int = 0
    """How often it went on by itself after a restart that it could have caused."""
    stalled_turn: int | None = None
    wait: Wait | None = None
    """Its latest wait for a provider."""

    def begun_after(self, earlier: "Task") -> "Task":
        """The task, now that the session has read it. Earlier work that no report has covered carries over."""
        task = replace(self, begun=earlier.begun + 1, stalled_turn=earlier.stalled_turn)
        if reported := earlier.counted_to:
            return replace(task, counted_from=replace(reported, seconds=max(reported.seconds, self.given.seconds)))
        return replace(
            task, counted_from=earlier.counted_from, said=earlier.said, repairs=earlier.repairs, calls=earlier.calls
        )

    def close(self, now: Tally) -> Tally:
        """Note a report, and return the usage that it covers."""
        self.counted_to, self.repairs, self.put_off, self.restarts = now, {}, None, 0
        return now - self.counted_from

    def count_repair(self, cause: Cause) -> None:
        self.repairs = {**self.repairs, cause.code: self.repairs.get(cause.code, 0) + 1}

    def wait_in(self, turn: int) -> Wait | None:
        """The wait for a provider that holds this turn up."""
        return self.wait if self.wait and self.wait.turn == turn and not self.wait.over else None

    def check_after(self, turn: int, step: int) -> Check | None:
        """The check that followed this very step."""
        return self.check if self.check and (self.check.turn, self.check.step) == (turn, step) else None
