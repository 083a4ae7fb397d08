"""Who delegated what to whom, as the logs have it."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property

from tests.stage import CHILD_SOURCES, text_of

SPEAKING = ("subagent", "message_subagent")
STOPPING = ("interrupt_subagent", "delete_subagent")


@dataclass
class Call:
    id: str
    tool: str
    arguments: dict
    began: int
    ended: float = math.inf
    text: str = ""
    meta: dict = field(default_factory=dict)
    sure: bool = False
    """It is known to have had its effect. One that a crash or a stop cut may have had it, or not."""

    def names(self, name):
        return name == self.arguments.get("name") or not {name, "*"}.isdisjoint(self.arguments.get("names", ()))


@dataclass(eq=False)
class Session:
    """A child that never got a session has no id and no events. Each attempt of an escalation is a session."""

    id: str | None
    events: list
    name: str | None = None
    template: str | None = None
    parent: "Session | None" = None
    children: list = field(default_factory=list)
    earlier: "Session | None" = None
    successor: "Session | None" = None

    @property
    def attempts(self):
        """Those before it, and itself."""
        return [*self.earlier.attempts, self] if self.earlier else [self]

    def below(self):
        for child in self.children:
            yield child
            yield from child.below()

    def line(self):
        """Itself and the children above it."""
        return [self, *self.parent.line()] if self.parent else []

    def of_type(self, type_):
        return [event for event in self.events if event["type"] == type_]

    @cached_property
    def calls(self):
        calls = {}
        for event in self.events:
            data = event["data"]
            if event["type"] == "tool/call":
                call = Call(data["callId"], data["name"], json.loads(data["arguments"]), event["time"])
                calls[call.id] = call
            elif event["type"] == "tool/result" and (call := calls.get(data["message"]["toolCallId"])):
                call.text, call.meta = text_of(data["message"]), data.get("meta") or {}
                call.sure = not data["message"].get("isError") and "no subagent named" not in call.text
                call.ended = event["time"] if call.sure else self._over_by(event)
        return list(calls.values())

    def _over_by(self, result):
        """After a kill, DSH writes the missing result with the time of the last event that it has."""
        later = (event["time"] for event in self.events if event["seq"] > result["seq"])
        return next((time for time in later if time > result["time"]), math.inf)

    def called(self, *tools):
        """Its parent's calls of these tools that name it."""
        return [call for call in self.parent.calls if call.tool in tools and call.names(self.name)]

    @cached_property
    def deleted_at(self):
        """A delete that was cut counts, unless a later message shows that it had no effect."""
        if not self.parent:
            return math.inf
        alive_at = max((call.began for call in self.called(*SPEAKING) if call.sure), default=0)
        deletes = (call for call in self.called("delete_subagent") if "Deleted" in call.text or not call.sure)
        return min((call.began for call in deletes if call.sure or call.began >= alive_at), default=math.inf)

    def spoken_to(self):
        """From when to when each message of its parent or of a person was on its way."""
        spans = [(call.began, call.ended) for call in self.called(*SPEAKING)]
        typed = {
            message["id"]: event["time"]
            for event in reversed(self.of_type("agent/inbox/spliced"))
            for message in event["data"]["inserted"]
            if message["source"]["kind"] == "user"
        }
        read = {event["data"]["id"]: event["time"] for event in self.of_type("user/message")}
        return spans + [(time, read.get(id_, math.inf)) for id_, time in typed.items()]

    def heard(self):
        messages = (event["data"] for event in self.of_type("user/message"))
        return [message for message in messages if message["source"]["kind"] in CHILD_SOURCES]


def grow(logs, tops):
    """`logs` has the events of each session."""
    ids = {}
    for id_, events in logs.items():
        inserted = (m for e in events if e["type"] == "agent/inbox/spliced" for m in e["data"]["inserted"])
        if prompt := next((m["source"] for m in inserted if "recipientName" in m["source"]), None):
            ids.setdefault((prompt["senderSessionId"], prompt["recipientName"]), []).append(id_)

    def with_children(session):
        asked = {call.arguments["name"]: call.arguments for call in session.calls if call.tool == "subagent"}
        names = dict.fromkeys([*asked, *(name for parent, name in ids if parent == session.id)])
        for name in names:
            template, earlier = asked.get(name, {}).get("template"), None
            for id_ in sorted(ids.get((session.id, name), []), key=lambda id_: logs[id_][0]["time"]) or [None]:
                attempt = with_children(Session(id_, logs.get(id_, []), name, template, session, earlier=earlier))
                session.children.append(attempt)
                if earlier:
                    earlier.successor = attempt
                earlier = attempt
        return session

    return [with_children(Session(top, logs.get(top, []))) for top in tops]
