"""The little that we remember of a session's log. It is stored with the cursor, and written from the log alone."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from ..children.child import StoredRoute


class _State(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Round(NamedTuple):
    """One step's tool calls with their results."""

    digest: str
    waits: bool
    """A call of it asks after a job or a subagent, or sleeps."""


class Turn(_State):
    number: int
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
    calls: int = 0
    """Of tools, apart from the one that hands in the answer."""
    called_in_step: int | None = None
    """The step of its latest tool call."""
    described: dict[str, str] = {}
    """The calls of a step that made several, by id. Any of them may ask for approval."""
    round: Round | None = None
    """Of the step that is under way."""
    rounds: list[Round] = []
    """Of the latest steps since anybody spoke to the session."""
    warned: bool = False
    """It was told that it repeats itself, and has not broken the cycle since."""
    summed_up: bool = False
    """It was asked to sum up, because its budget has one step left."""
    broken_inputs: list[int] = []
    """The input that we booked for each try of this step whose stream broke off."""
    due_at: float = 0
    """When this step could have begun, had it waited for nothing."""

    @property
    def answer_so_far(self) -> str:
        """What there is to show of work that did not complete."""
        return self.submitted or self.said(finished=False)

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
    """DSH will not start a turn for the messages in the inbox."""
    stopped: bool = False
    """A stop ended the last turn, so the messages in the inbox wait for a new one."""
    typed: str | None = None
    """The id of a person's last message, until the session has read it."""
    noticed_at: float = 0
    route: StoredRoute | None = None
    """Of the next request."""
    ran_on: str | None = None
    """The route of the last one."""
    last_input: int = 0
    """The tokens that the last answered request carried."""
    handed_over: int = 0
    """Ended turns still to skip, because the earlier plugin reported them."""
    jobs: dict[str, str] = {}
    """The labels of the background jobs that run, by id."""
    activity: str | None = None
    """Its latest tool call."""
    active_at: float | None = None
    compacted: bool = False
    """Its history was compacted, and it has not been told about its children since."""
