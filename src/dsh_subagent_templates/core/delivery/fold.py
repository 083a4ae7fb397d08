"""The little that we remember of a session's log. It is stored with the cursor."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ..children.child import StoredRoute
from .check import Check


class _State(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Turn(_State):
    number: int
    started_at: float
    active_at: float
    steps: int = 0
    heard: bool = False
    """Whether any input reached the log."""
    text: str = ""
    """The latest thing that the model said."""
    text_is_last: bool = False
    """No real work came after it."""
    text_is_answer: bool = False
    """It came with no tool call, so the turn would have ended with it."""
    before_bookkeeping: list[str] = []
    """What the model said between its last real work and `text`."""
    in_bare_code: bool = False
    """It runs code that has called no tool yet."""
    earlier_answers: list[str] = []
    """A message that arrives during the last step makes DSH go on in the same turn."""
    submitted: str | None = None
    """The JSON that it handed in through the answer tool."""
    denied: str = ""
    moved_from: list[str] = []
    waits: dict[str, Literal["approval", "answer"]] = {}
    stalled: bool = False
    given_up: bool = False
    """A stop was reported before this turn's end could be read."""
    called_in_step: int | None = None
    """The step of its latest tool call."""
    check: Check | None = None

    @property
    def last_check(self) -> Check:
        """One that no step came after, or else one that failed for not having run."""
        return self.check if self.check and self.check.step == self.steps else Check(step=self.steps)

    @property
    def pause(self) -> str | None:
        """Why it does not get on."""
        return "person" if self.waits else "stalled" if self.stalled else None

    @property
    def closing_text(self) -> str:
        """What a schema is applied to."""
        return self.submitted or (self.text if self.text_is_last else "")

    def note_work(self) -> None:
        """What it said or handed in before was not its answer."""
        self.text_is_last, self.before_bookkeeping, self.submitted, self.in_bare_code = False, [], None, False

    def last_words(self, *, finished: bool) -> str:
        """What it said since its last real work. Work that is not `finished` has only its latest words to show."""
        last = self.text if self.text_is_last or not finished else ""
        return "\n\n".join(filter(None, [*self.before_bookkeeping, last]))

    def said(self, *, finished: bool) -> str:
        """Every answer of this turn."""
        return "\n\n".join(filter(None, [*self.earlier_answers, self.last_words(finished=finished)]))


class Fold(_State):
    inbox: dict[str, list[str]] = Field(default_factory=lambda: {"next-step": list[str](), "next-turn": []})
    turn: Turn | None = None
    last_turn: int = 0
    parked: bool = False
    """The inbox will not run by itself."""
    stopped: bool = False
    """Somebody stopped the last turn, so it should not."""
    noticed_at: float = 0
    route: StoredRoute | None = None
    """Of the next request."""
    ran_on: str | None = None
    """The route of the last one."""
    handed_over: int = 0
    """Ended turns still to skip, because the earlier plugin reported them."""
    jobs: dict[str, str] = {}
    """The labels of the background jobs that run, by id."""
    activity: str | None = None
    """Its latest tool call."""
    active_at: float | None = None
    compacted: bool = False
    """Its history was compacted, and it has not been told about its children since."""
    was_stopped: bool = False
    """A stop cut its work short, and it has not been told what that ended."""
    killed_jobs: list[str] = []
    # The rest is about the work that the next report covers.
    began_at: float | None = None
    repairs: int = 0
    put_off_repair: str | None = None
    """It ended its turn to wait, with no answer yet. It is sent this if nothing else wakes it."""
    failed_checks: int = 0
    restarts: int = 0
    """How often it has gone on by itself after one."""
    reported: bool = False
    said: str = ""
    """Its last words, for a report that no turn's end brings."""

    def skip_downtime(self, now: float) -> None:
        """The time until its work goes on is no part of how long that took."""
        if self.began_at and self.active_at:
            self.began_at += max(now - self.active_at, 0)
            self.active_at = max(now, self.active_at)
