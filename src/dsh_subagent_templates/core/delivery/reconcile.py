"""Works out what a stretch of a session's log changes: the fate of its messages, its account and its results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..children.accounts import Account
from ..children.child import Child
from ..children.lifecycle import ChildState
from ..children.marks import Mark
from ..children.usage import Charge, Spend
from ..config.schemas import Verdict
from . import log, wording
from .fold import Fold
from .log import Ending, Event, JobsLost, PersonSpoke, PersonTyped, Receipt, Step
from .messages import REPAIR_SUFFIX, RESUME_SUFFIX, Kind, Message, Signal, State, advance
from .reports import Report
from .results import Repair, Reporter, Resume

_ONE_STEP = Spend(steps=1)


@dataclass
class Findings:
    advanced: list[Message] = field(default_factory=list)
    """Messages to this session whose state changed."""
    written: list[Message] = field(default_factory=list)
    """Results for its parent, and requests to itself to repair or go on."""
    charges: list[tuple[Charge, float | None]] = field(default_factory=list)
    """Each with its cost."""
    marks: list[Mark] = field(default_factory=list)
    addressed: bool = False
    """A person began a task that we had not been asked about."""
    halted: bool = False
    """Its last turn was cut short by a stop, ours or a person's."""
    stopped_by_person: bool = False
    """A person pressed Stop on one of these turns."""


@dataclass
class Reconciliation:
    """Changes `fold` and `account` in place."""

    fold: Fold
    account: Account
    child: Child | None
    answers: Mapping[str, Verdict]
    """The verdict of the child's schema, if it has one, on each of `closing_texts`."""
    price: Callable[[Charge], float | None]
    now: float
    has_busy_children: bool = False

    def run(self, events: Iterable[Event], messages: Sequence[Message], ended_calls: Iterable[str]) -> Findings:
        """`ended_calls` are the ids of held messages whose call is over."""
        self._found, self._lost = Findings(), list[Message]()
        self._current = current = {message.id: message for message in messages}
        child = self.child
        self._reporter = (
            Reporter(child.spec, self.fold, self.account, self.has_busy_children, may_go_on=not child.ended)
            if child and not child.deleted
            else None
        )
        for event in events:
            for fact in log.read(self.fold, event):
                self._apply(fact)
        for id_ in ended_calls:
            if id_ in current:
                current[id_] = advance(current[id_], Signal.CALL_ENDED, self.now)
        self._found.advanced = [current[old.id] for old in messages if current[old.id] is not old]
        return self._found

    def _apply(self, fact: log.Fact) -> None:
        found, account = self._found, self.account
        match fact:
            case Receipt():
                self._advance(fact)
            case Step():
                account.own += _ONE_STEP
            case Charge():
                found.charges.append((fact, cost := self.price(fact)))
                account.own += Spend.of(fact.tokens, cost)
            case PersonSpoke():
                # A stop that is still under way came later than anything in the log.
                if fact.id != account.renewed_by and (account.stop is None or account.stop.done):
                    account.renew(fact.id)
                    found.addressed = True
                self._begin_task()
            case PersonTyped():
                found.halted = found.halted and account.stop is not None
            case Ending():
                found.halted = fact.kind in ("stopped", "halted")
                found.stopped_by_person |= fact.kind == "stopped"
                self._conclude(fact)
            case Mark() if self.child:
                found.marks.append(fact)
            case JobsLost():
                self._lose_jobs(fact)

    def _advance(self, receipt: Receipt) -> None:
        current = self._current
        before = list(current.values()) if receipt.id is None else filter(None, [current.get(receipt.id)])
        after = [(old, advance(old, receipt.signal, self.now, receipt.cause)) for old in before]
        current.update((new.id, new) for _, new in after)
        self._lost = [new for old, new in after if old.state is State.CLAIMED and new is not old]
        if any(new is not old and new.state is State.SEEN and new.begins_task for old, new in after):
            self._begin_task()

    def _begin_task(self) -> None:
        self._found.halted = False
        if self.fold.turn and self.account.stop is None:
            self.fold.turn.given_up = False  # it began while a stop was under way, and has outlived it
        if self._reporter:
            self._reporter.begin_task()

    def _conclude(self, ending: Ending) -> None:
        if not (self.child and self._reporter):
            return
        if ending.kind == "restart" and (self.account.stop or ending.turn.given_up):
            # It was told to stop first, and that is what its parent must learn.
            ending, self._found.halted = Ending(ending.turn, "halted"), True
        verdict = self._reporter.judge(ending, self.answers, {message.state for message in self._lost})
        # Derived from the turn, so reading the same events twice cannot make a second message.
        id_, child = f"{self.child.id}/turn-{ending.turn.number}", self.child
        if isinstance(verdict, Repair):
            text = verdict.request
            request = Message(id_ + REPAIR_SUFFIX, Kind.PROMPT, child.parent, child.id, child.name, text, self.now)
            self._found.written.append(request)
        elif isinstance(verdict, Resume):
            self._go_on(id_, child)
        elif verdict:
            self._found.written.append(result_message(id_, child, verdict, self.now))

    def _lose_jobs(self, lost: JobsLost) -> None:
        child, fold = self.child, self.fold
        if child and self._reporter and child.state in (ChildState.WORKING, ChildState.AWAITING_JOBS):
            id_ = f"{child.id}/turn-{fold.last_turn}/jobs"
            if self._reporter.resume():
                self._go_on(id_, child)
            else:
                report = self._reporter.report("restart", wording.lost_jobs(lost.labels), fold.active_at or self.now)
                self._found.written.append(result_message(id_, child, report, self.now))

    def _go_on(self, cause: str, child: Child) -> None:
        self.fold.skip_downtime(self.now)
        self._found.written.append(resume_message(cause, child, self.now))


def closing_texts(fold: Fold, events: Iterable[Event]) -> list[str]:
    """The last words of each turn that these events complete. This changes `fold`, so pass a copy."""
    facts = (fact for event in events for fact in log.read(fold, event))
    return [fact.turn.closing_text for fact in facts if isinstance(fact, Ending) and fact.kind == "completed"]


def resume_message(cause: str, child: Child, now: float) -> Message:
    """`cause` is the id that the report of the cut work has, or would have had."""
    return Message(cause + RESUME_SUFFIX, Kind.PROMPT, child.parent, child.id, child.name, wording.GO_ON, now)


def result_message(id_: str, child: Child, report: Report, now: float) -> Message:
    return Message(id_, Kind.RESULT, child.id, child.parent, child.name, report, now)
