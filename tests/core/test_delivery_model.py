"""The delivery rules against a model of the host's inbox and log, under any order of faults."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dsh_subagent_templates.core.life.step import Life
from dsh_subagent_templates.core.log.events import Receipt, read_event
from dsh_subagent_templates.core.log.fold import Fold
from dsh_subagent_templates.core.messages import dispatch
from dsh_subagent_templates.core.messages.message import RESENDS, Kind, Message, State
from dsh_subagent_templates.core.messages.receipts import Receipts

UNSETTLING = ("agent/inbox/spliced", "turn/start", "turn/end", "session/end-seed")


class Session:
    """`phase` goes idle, starting, claimed, answering. A crash loses what was not flushed."""

    def __init__(self):
        self.log, self.flushed, self.phase, self.claimed, self.turns = [], 0, "idle", [], 0

    def append(self, type_, **data):
        self.log.append({"type": type_, "time": 0, "data": data})

    def of_type(self, type_):
        return [event["data"] for event in self.log if event["type"] == type_]

    @property
    def inbox(self):
        ids = []
        for splice in self.of_type("agent/inbox/spliced"):
            ids[splice["start"] : splice["start"] + splice["removedCount"]] = [m["id"] for m in splice["inserted"]]
        return ids

    def splice(self, start, count, ids=(), **outcome):
        inserted = [{"id": id_, "source": {"kind": "user" if id_[0] == "u" else "agent-message"}} for id_ in ids]
        self.append(
            "agent/inbox/spliced", target="next-step", start=start, removedCount=count, inserted=inserted, **outcome
        )

    def steer(self, ids):
        for id_ in ids:
            if id_ in self.inbox:
                self.splice(self.inbox.index(id_), 1, outcome="canceled")
        self.splice(len(self.inbox), 0, ids)
        if self.phase == "idle":
            self.turns += 1
            self.append("turn/start", turn=self.turns)
            self.phase = "starting"

    def advance(self):
        if self.phase == "claimed":
            self.append("step/start")
            for id_ in self.claimed:
                self.append("user/message", id=id_)
            self.phase = "answering"
        elif self.inbox:
            self.claimed, self.phase = self.inbox, "claimed"
            self.splice(0, len(self.claimed))
        else:
            self.end(kind="completed")

    def end(self, **reason):
        if self.phase != "idle":
            self.append("turn/end", reason=reason)
        self.phase = "idle"

    def clear(self):
        if self.inbox:
            self.splice(0, len(self.inbox), outcome="canceled")

    def resume(self):
        if len(self.of_type("turn/start")) > len(self.of_type("turn/end")):
            self.append("turn/end", reason={"kind": "interrupted"})
        self.append("session/end-seed")
        self.phase = "idle"


class Delivery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.session, self.messages, self.fold, self.cursor = Session(), {}, Fold(), 0
        self.now, self.planned, self.excused, self.prompts = 0, None, set(), 0

    def undelivered(self):
        return [message for message in self.messages.values() if not message.settled]

    def logged(self):
        return [data["id"] for data in self.session.of_type("user/message") if data["id"] in self.messages]

    @rule(sender=st.sampled_from("ab"))
    def post(self, sender):
        id_ = f"{sender}{len(self.messages):03}"
        self.messages[id_] = Message(id_, Kind.QUESTION, sender, "parent", sender, "text", self.now)

    @rule(seconds=st.sampled_from([0, 10]))
    def read_and_plan(self, seconds):
        session = self.session
        self.now += seconds
        session.flushed = len(session.log)
        receipts = Receipts(self.undelivered(), self.now)
        for fact in (fact for event in session.log[self.cursor :] for fact in read_event(self.fold, event)):
            if isinstance(fact, Receipt):
                receipts.apply(fact)
        self.messages |= {message.id: message for message in receipts.advanced}
        self.cursor, self.fold = session.flushed, Fold.model_validate_json(self.fold.model_dump_json())
        running = session.phase != "idle"
        plan = dispatch.plan(
            self.undelivered(), self.fold, Life(), self.now, running=running, resting=not running, batch_seconds=0
        )
        self.planned = [message.id for message in plan.send]

    @precondition(lambda self: self.planned)
    @rule()
    def send(self):
        if not any(event["type"] in UNSETTLING for event in self.session.log[self.cursor :]):
            self.session.steer(self.planned)
        self.planned = None

    @rule(steps=st.integers(0, 2))
    def exchange_and_run(self, steps):
        self.read_and_plan(10)
        if self.planned:
            self.send()
        for _ in range(steps):
            self.run()

    @rule()
    def run(self):
        if self.session.phase != "idle":
            self.session.advance()

    @rule()
    def user_types(self):
        self.prompts += 1
        self.session.steer([f"u{self.prompts}"])

    @rule(kind=st.sampled_from(["blocked", "error"]))
    def turn_fails(self, kind):
        self.session.end(kind=kind, error={"message": "no"})

    @precondition(lambda self: self.session.phase != "idle")
    @rule(keep_inbox=st.booleans())
    def user_stops(self, keep_inbox):
        session = self.session
        self.excused |= set(session.claimed if session.phase == "claimed" else [])
        if not keep_inbox:
            self.excused |= set(session.inbox)
            session.clear()
        session.end(kind="aborted", reason={"kind": "user"})

    @rule()
    def python_dies(self):
        self.planned = None

    @rule(clean=st.booleans(), kept=st.integers(0, 6))
    def host_dies(self, clean, kept):
        session = self.session
        if clean:
            session.clear()
            session.end(kind="aborted", reason={"kind": "disposed"})
        else:
            del session.log[session.flushed + kept :]
        session.resume()
        # The host holds a resumed session's turns until we have had our round.
        self.exchange_and_run(0)

    @invariant()
    def nothing_is_repeated_or_overtaken(self):
        for sender in "ab":
            ids = [id_ for id_ in self.logged() if id_[0] == sender]
            assert ids == sorted(set(ids))

    def teardown(self):
        for _ in range(4 * len(self.messages) + 4):
            self.exchange_and_run(2)
            if self.fold.stopped and self.session.phase == "idle":
                self.user_types()
        self.nothing_is_repeated_or_overtaken()
        for id_, message in self.messages.items():
            if id_ in self.logged():
                assert message.state is State.SEEN
            else:
                assert message.state is State.DROPPED and message.reason
                assert id_ in self.excused or message.failures == RESENDS + 1


TestDelivery = Delivery.TestCase
TestDelivery.settings = settings(
    max_examples=400, stateful_step_count=30, derandomize=True, deadline=None, database=None
)


def test_a_message_does_not_overtake_one_that_a_failing_turn_holds():
    """Too long a sequence to be drawn reliably."""
    delivery = Delivery()
    delivery.post("a")
    delivery.exchange_and_run(1)
    delivery.post("a")
    delivery.exchange_and_run(0)
    delivery.turn_fails("error")
    delivery.user_types()
    delivery.run()
    delivery.run()
    delivery.teardown()
    assert delivery.logged() == ["a000", "a001"]
