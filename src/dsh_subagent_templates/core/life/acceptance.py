"""Decides what an ended turn means for its task. `outputSchema` and `verify` are judged in one step, `_accept`."""

import re
import shlex
from collections.abc import Set
from dataclasses import dataclass

from ..config.models import Template
from ..config.schemas import SchemaResult, looks_like_json
from ..log.events import Ending
from ..log.fold import Turn
from ..log.text_calls import is_unparsed_call
from ..messages.message import State
from .causes import Cause
from .reports import Outcome
from .task import Task

REPAIRS = 2
RESTARTS = 3
_GIVES_UP = re.compile(r"^[*#> ]*GIVE UP\**:", re.MULTILINE)


@dataclass(frozen=True)
class Final:
    """The parent gets a report."""

    outcome: Outcome
    text: str = ""
    cause: Cause | None = None
    verified: bool | None = None
    edited: tuple[str, ...] = ()


@dataclass(frozen=True)
class Repair:
    """The answer goes back to the child."""

    cause: Cause


@dataclass(frozen=True)
class PutOff:
    """The child waits for its own subagents or jobs, so nothing is reported yet."""

    cause: Cause


@dataclass(frozen=True)
class GoOn:
    """A restart cut the work, and the child is told to go on."""

    counts: bool
    """The task could have caused the restart."""


@dataclass(frozen=True)
class SummedUp:
    """The child used its last step for a summary, as it was asked to. Its budget stops it."""


Judgement = Final | Repair | PutOff | GoOn | SummedUp


@dataclass(frozen=True)
class Judge:
    template: Template
    task: Task
    waits: bool = False
    """The child has jobs that run, or subagents that work."""
    may_go_on: bool = True

    def of_turn(self, ending: Ending, schema: SchemaResult | None, unread: Set[State]) -> Judgement | None:
        """`schema` is the result for the turn's closing text. `unread` are the new states of the messages that the
        turn took and never logged. None means that the turn is no news.
        """
        turn, said = ending.turn, ending.turn.answer_so_far
        if State.PENDING in unread and not turn.heard:
            return None  # the turn is tried again
        match ending.kind:
            case "stopped" | "halted":
                return None  # it is reported when all below it has stopped too
            case "blocked" if State.DROPPED in unread:
                return Final(
                    "failed", said, Cause("blocked", {"why": ending.cause.values["said"] if ending.cause else ""})
                )
            case "blocked":
                return Final("interrupted", said, ending.cause)
            case "completed" if not turn.steps:
                return Final("failed", "", Cause("blocked", {"why": ""})) if State.DROPPED in unread else None
            case "completed" if turn.summed_up:
                return SummedUp()
            case "completed":
                return self._accept(turn, schema)
            case "restart" if self.may_go_on and self.task.wait_in(turn.number):
                return GoOn(counts=False)  # it only waited for its provider, so no tool call is in doubt
            case "restart":
                ran = turn.called_in_step is not None or self.task.check_after(turn.number, turn.steps) is not None
                return self.after_restart(said, could_have_caused=ran)
            case kind:
                return Final(kind, said, ending.cause)

    def after_restart(self, said: str, cause: Cause | None = None, *, could_have_caused: bool) -> Final | GoOn:
        """The limit ends work that itself brings the host down, which takes a tool call, a check or a job."""
        if not (self.may_go_on and self.template.on_restart == "continue"):
            return Final("restart", said, cause)
        if could_have_caused and self.task.restarts >= RESTARTS:
            return Final("restart", said, cause or Cause("restarts", {"count": str(RESTARTS)}))
        return GoOn(could_have_caused)

    def _accept(self, turn: Turn, schema: SchemaResult | None) -> Judgement:
        """Only the last line gives `completed`, so no task has that outcome without its check and its schema."""
        verify, check = self.template.verify, self.task.check_after(turn.number, turn.steps)
        # A schema may ask for JSON that looks like a call.
        if (schema is None or schema.mistake) and is_unparsed_call(turn.closing_text):
            return Final("failed", turn.answer_so_far, Cause("text-call"))
        if (verify or self.template.escalate) and gives_up(turn):
            return Final("failed", turn.answer_so_far, Cause("gave-up"), verified=False if verify else None)
        if verify and check and check.put_off:
            return PutOff(Cause("check-put-off"))
        if verify and not (check and check.passed):
            ran = check if check and not check.running else None
            found = {"ending": ran.ending, "output": ran.output} if ran else {}
            cause = Cause("check", {"command": shlex.join(verify)[:500], **found})
            return self._send_back(turn, cause, verified=False, mendable=bool(ran and ran.mendable))
        edited = check.edited if verify and check else ()
        verified = not edited if verify else None
        if schema and schema.mistake:
            cause = Cause("schema", {"mistake": schema.mistake, "repairs": str(REPAIRS)})
            tried = turn.submitted is not None or looks_like_json(turn.closing_text) or "schema" in self.task.repairs
            if self.waits and not tried:
                return PutOff(cause)
            return self._send_back(turn, cause, verified=verified, edited=edited)
        return Final("completed", schema.json if schema else turn.said(finished=True), None, verified, edited)

    def _send_back(
        self, turn: Turn, cause: Cause, *, verified: bool | None, edited: tuple[str, ...] = (), mendable: bool = True
    ) -> Repair | Final:
        if mendable and self.task.repairs.get(cause.code, 0) < REPAIRS:
            return Repair(cause)
        return Final("failed", turn.submitted or turn.text, cause, verified, edited)


def gives_up(turn: Turn) -> bool:
    """Whether the child has answered that its task cannot be done."""
    return bool(_GIVES_UP.search(turn.closing_text))


def reason_for_giving_up(answer: str) -> str:
    return _GIVES_UP.split(answer, 1)[-1].strip("* \n")
