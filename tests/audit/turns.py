"""The ended turns of a session, and what the plugin told it between them."""

import math
from dataclasses import dataclass

from tests.stage import text_of

GO_ON = "Your work was cut off by a restart"
REPAIR = "Your task is not done:"


@dataclass(eq=False)
class Turn:
    began: int
    ended: int = 0
    reason: dict | None = None
    place: int = 0
    """Of its end, among the session's events."""
    read: bool = False
    answers: tuple = ()
    answered: int | None = None
    """When it gave its last answer, if no step followed."""
    asking: bool = False
    """Its last request was on its way, so it cannot have been waiting for its provider."""

    @property
    def was_cut(self):
        return self.reason["kind"] == "interrupted" or self.reason.get("reason") == {"kind": "disposed"}


def turns_of(session):
    turn = None
    for place, event in enumerate(session.events):
        type_, data = event["type"], event["data"]
        if type_ == "turn/start":
            turn = Turn(event["time"])
        elif type_ == "user/message" and turn:
            turn.read = True
        elif type_ == "step/start" and turn:
            turn.asking, turn.answered = True, None
        elif type_ == "assistant/attempt":
            turn.asking = False
        elif type_ == "assistant/message":
            turn.asking = False
            if all(block["type"] != "tool-call" for block in data["message"]["content"]):
                turn.answers, turn.answered = (*turn.answers, text_of(data["message"])), event["time"]
        elif type_ == "turn/end":
            later = (other["time"] for other in session.events if other["time"] > event["time"])
            turn.reason, turn.place = data["reason"], place
            # Until its session is next opened, a turn that a restart cut still counts as work, which a stop can end.
            turn.ended = next(later, math.inf) if turn.was_cut else event["time"]
            yield turn


def told(session, opening):
    """The places of the messages that begin so."""
    events = enumerate(session.events)
    return [at for at, it in events if it["type"] == "user/message" and text_of(it["data"]).startswith(opening)]
