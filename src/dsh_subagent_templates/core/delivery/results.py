"""Decides what an ended turn means for the parent, and writes the report."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from ..children.accounts import Account
from ..children.child import Spec
from ..config.schemas import Verdict, looks_like_json
from . import text_calls, wording, work_wording
from .fold import Fold, Turn
from .log import Ending
from .messages import State
from .reports import Outcome, Report

REPAIRS = 2
RESTARTS = 3


@dataclass(frozen=True)
class Repair:
    """The answer goes back to the child instead."""

    request: str


@dataclass(frozen=True)
class Resume:
    """The child is told to go on instead."""


@dataclass(frozen=True)
class Reporter:
    """Changes `fold` and `account` in place."""

    spec: Spec
    fold: Fold
    account: Account
    has_busy_children: bool = False
    may_go_on: bool = True

    def judge(
        self, ending: Ending, answers: Mapping[str, Verdict], fates: Set[State]
    ) -> Report | Repair | Resume | None:
        """`answers` has the verdict of the schema on the closing text.

        `fates` are the new states of messages that this turn took and never logged.
        """
        turn = ending.turn
        if State.PENDING in fates and not turn.heard:
            return None  # the turn is tried again
        said = turn.submitted or turn.said(finished=False)
        self.fold.said = said or self.fold.said
        match ending.kind:
            case "stopped" | "halted":
                return None  # it is reported when all below it has stopped too
            case "blocked" if State.DROPPED in fates:
                return self._of(turn, "failed", said, f"DSH kept blocking its prompt. {ending.cause}".strip())
            case "blocked":
                return self._of(turn, "interrupted", said, ending.cause or None)
            case "completed" if not turn.steps:
                gave_up = State.DROPPED in fates
                return self._of(turn, "failed", "", "DSH kept discarding its prompt") if gave_up else None
            case "completed" if self._is_unparsed_call(turn, answers):
                return self._of(turn, "failed", said, text_calls.CAUSE)
            case "completed" if (verify := self.spec.template.verify) and not turn.last_check.lets_through:
                return self._unverified(turn, verify)
            case "completed" if self.spec.template.output_schema is not None:
                return self._structured(turn, answers[turn.closing_text])
            case "completed":
                return self._of(turn, "completed", turn.said(finished=True))
            case "restart":
                cause = f"It had gone on by itself {RESTARTS} times." if self.fold.restarts >= RESTARTS else None
                return self.resume() or self._of(turn, "restart", said, cause)
            case kind:
                return self._of(turn, kind, said, ending.cause or None)

    def resume(self) -> Resume | None:
        """After a restart, if its template wants that. The limit ends work that itself brings the host down."""
        if self.may_go_on and self.spec.template.on_restart == "continue" and self.fold.restarts < RESTARTS:
            self.fold.restarts += 1
            return Resume()
        return None

    def report(self, outcome: Outcome, cause: str | None, at: float) -> Report:
        """For work that something other than the end of a turn has ended."""
        fold = self.fold
        spend = self.account.close_report()
        fold.repairs, fold.failed_checks, fold.reported, fold.put_off_repair = 0, 0, True, None
        fold.restarts = 0
        return Report(
            outcome=outcome,
            text=(fold.turn and fold.turn.said(finished=False)) or fold.said,
            cause=cause,
            route=fold.ran_on if spend.steps else None,
            usage=spend.tokens,
            cost=spend.cost,
            seconds=round(max(at - (fold.began_at or at), 0), 1),
        )

    def begin_task(self) -> None:
        """Its parent's or a person's message has reached it. Work that no report has covered yet carries over."""
        fold = self.fold
        self.account.report_from, fold.restarts = self.account.reported, 0
        if fold.reported:
            fold.began_at, fold.said, fold.reported = fold.turn.started_at if fold.turn else None, "", False

    def _is_unparsed_call(self, turn: Turn, answers: Mapping[str, Verdict]) -> bool:
        """A schema may ask for JSON that looks like a call."""
        matches_schema = self.spec.template.output_schema is not None and not answers[turn.closing_text].mistake
        return not matches_schema and text_calls.is_unparsed_call(turn.closing_text)

    def _structured(self, turn: Turn, answer: Verdict) -> Report | Repair | None:
        if answer.mistake is None:
            return self._of(turn, "completed", answer.json)
        tried = turn.submitted is not None or looks_like_json(turn.closing_text)
        if (self.fold.jobs or self.has_busy_children) and not (tried or self.fold.repairs):
            self.fold.put_off_repair = wording.repair_request(answer.mistake)
            return None
        if self.fold.repairs < REPAIRS:
            self.fold.repairs += 1
            return Repair(wording.repair_request(answer.mistake))
        cause = f"its answer does not match the output schema after {REPAIRS} repairs: {answer.mistake}"
        return self._of(turn, "failed", turn.submitted or turn.text, cause)

    def _unverified(self, turn: Turn, command: list[str]) -> Report | Repair:
        if self.fold.failed_checks < REPAIRS and turn.check == turn.last_check and not turn.last_check.running:
            self.fold.failed_checks += 1
            return Repair(work_wording.mend_request(command, turn.last_check))
        cause = work_wording.failure(command, turn.last_check)
        return self._of(turn, "failed", turn.submitted or turn.text, cause).model_copy(update={"verified": False})

    def _of(self, turn: Turn, outcome: Outcome, text: str, cause: str | None = None) -> Report:
        template = self.spec.template
        particulars = {
            "text": text,
            "structured": outcome == "completed" and template.output_schema is not None,
            "route": self.fold.ran_on if turn.heard else None,
            "moved_from": tuple(dict.fromkeys(turn.moved_from)) if template.pool else (),
            "denied": turn.denied,
            "missing_skills": self.spec.equipment.missing_skills if self.spec.equipment else None,
            "jobs": tuple(self.fold.jobs.values()),
            "verified": turn.last_check.passed or None,
            "check_put_off": turn.last_check.put_off,
        }
        return self.report(outcome, cause, turn.active_at).model_copy(update=particulars)
