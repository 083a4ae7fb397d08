"""Records what the events of one stretch of a session's log mean, in order, within one transaction."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ...core import wording
from ...core.children.child import Child
from ...core.children.usage import Charge, Spend
from ...core.config.models import Budget
from ...core.config.schemas import SchemaResult
from ...core.life import states
from ...core.life.acceptance import Final, GoOn, Judge, Judgement, PutOff, Repair, SummedUp
from ...core.life.budget import Bound
from ...core.life.causes import Cause
from ...core.life.states import SessionState, Trigger
from ...core.life.step import Stop
from ...core.life.task import Task
from ...core.life.timeline import Mark
from ...core.log.events import Ending, Event, Fact, JobsLost, PersonSpoke, PersonTyped, Receipt, Step, read_event
from ...core.log.fold import Fold, Turn
from ...core.messages.message import REPAIR_SUFFIX, RESUME_SUFFIX, Signal, State
from ...core.messages.receipts import Receipts
from ...store import Store
from ..ledger.transaction import Transaction, WorkFields


@dataclass
class Facts:
    _store: Store
    _writing: Transaction
    _session: str
    _child: Child | None
    _fold: Fold
    _receipts: Receipts
    _price: Callable[[Charge], float | None]
    _schemas: Mapping[str, SchemaResult]
    """What the child's schema, if it has one, says of the closing text of each turn."""
    _work: WorkFields
    halted: bool = False
    """The last turn was cut short by a stop, ours or a person's, and no new task has followed."""
    stopped_by_person: bool = False
    """A person pressed Stop on one of these turns."""
    judged: bool = False
    """A turn's end led to a report, or to a further request to the child."""

    def record(self, events: Iterable[Event]) -> None:
        for event in events:
            for fact in read_event(self._fold, event):
                self._apply(fact)
        if self.halted:
            self._writing.apply(self._session, Trigger.TURN_CUT)

    def _apply(self, fact: Fact) -> None:
        writing, session = self._writing, self._session
        match fact:
            case Receipt():
                self._advance(fact)
            case Step():
                writing.accounts.add(session, Spend(steps=1))
            case Charge():
                writing.accounts.book(session, fact, self._price(fact))
            case PersonSpoke():
                if writing.tasks.give(session, fact.id):  # the gate was not asked
                    writing.spoken_to(session, by_person=True)
                self._begin_task(fact.id)
            case PersonTyped():
                self.halted = self.halted and self._store.lives.get(session).stop is not None
            case Ending():
                self.halted = fact.kind in ("stopped", "halted")
                self.stopped_by_person |= fact.kind == "stopped"
                self._end_turn(fact)
            case Mark() if self._child:
                self._store.marks.add(session, fact)
            case JobsLost() if self._child and self._child.state in (SessionState.WORKING, SessionState.AWAITING_JOBS):
                cause = Cause("lost-jobs", {"jobs": wording.job_list(fact.labels)})
                judge = self._judge(self._child)
                judgement = judge.after_restart("", cause, could_have_caused=True)
                self._act(self._child, judge, judgement, f"turn-{self._fold.last_turn}/jobs", None)

    def _advance(self, receipt: Receipt) -> None:
        for message in self._receipts.apply(receipt):
            if message.begins_task and message.state is State.SEEN:
                self._begin_task(message.id)
            elif message.begins_task and message.state is State.DROPPED and receipt.signal is Signal.FAILED:
                self._writing.tasks.begin(self._session, message.id)  # the failure that follows is this task's
        if receipt.signal is Signal.STEPPED:
            self._writing.apply(self._session, Trigger.STEPPED)
            if self._child and (task := self._store.tasks.current(self._session)).put_off:
                task.put_off = None
                self._store.tasks.put(self._session, task)

    def _begin_task(self, message: str) -> None:
        self.halted = False
        self._writing.tasks.begin(self._session, message)
        self._writing.apply(self._session, Trigger.TASK_READ)

    def _end_turn(self, ending: Ending) -> None:
        child, turn, life = self._child, ending.turn, self._store.lives.get(self._session)
        if child is None or child.deleted:
            return
        if ending.kind == "restart" and (life.stop or life.stopped_turn == turn.number):
            # It was told to stop first, and that is what its parent must learn.
            ending, self.halted = Ending(turn, "halted"), True
        judge = self._judge(child)
        judge.task.said = turn.answer_so_far or judge.task.said
        judge.task.calls += turn.calls
        if judge.task.stalled_turn == turn.number:
            self._store.marks.add(child.id, Mark("resumed", self._writing.now))
        judgement = judge.of_turn(ending, self._schemas.get(turn.closing_text), self._receipts.unread)
        self._act(child, judge, judgement, f"turn-{turn.number}", turn)

    def _stop_at_last_step(self, child: Child, task: Task) -> Final | None:
        """The stop reports the summary. If a new message has renewed the budget meanwhile, only the report is left."""
        steps = (self._writing.accounts.tally(child.id) - task.given).this_attempt.steps
        limit = (child.spec.template.budget or Budget()).steps or max(steps, 1)
        spent = Bound("task", child.id, Budget(steps=limit), Spend(steps=limit), name=child.name)
        if self._store.tasks.latest(child.id).number != task.number or self._store.lives.get(child.id).stop:
            return Final("budget", task.said, spent.spent)
        self._writing.stop(child.id, Stop("budget", spent.spent, cut=True), Stop("budget", spent.shared))
        return None

    def _judge(self, child: Child) -> Judge:
        waits = bool(self._schemas) and bool(self._fold.jobs or self._store.children.any_below(child.id, states.BUSY))
        return Judge(child.spec.template, self._store.tasks.current(child.id), waits, may_go_on=not child.ended)

    def _act(self, child: Child, judge: Judge, judgement: Judgement | None, origin: str, turn: Turn | None) -> None:
        """Each id derives from `origin`, so reading the same events twice cannot make a second message."""
        writing, task, id_ = self._writing, judge.task, f"{child.id}/{origin}"
        if isinstance(judgement, SummedUp):
            judgement = self._stop_at_last_step(child, task)
        self.judged |= isinstance(judgement, Final | Repair | GoOn)
        match judgement:
            case Repair(cause):
                task.count_repair(cause)
                writing.send_down(child, id_ + REPAIR_SUFFIX, wording.repair_request(cause))
            case GoOn(counts):
                task.restarts += counts
                writing.send_down(child, id_ + RESUME_SUFFIX, wording.GO_ON)
            case PutOff(cause):
                task.put_off = cause
        self._store.tasks.put(child.id, task)
        if isinstance(judgement, Final):
            writing.report(child, id_, writing.tasks.report(child, self._fold, judgement, turn), self._work)
