from collections import Counter
from dataclasses import dataclass, field

FAULTS = (
    "lost",
    "repeated",
    "out_of_order",
    "left_working",
    "unexplained",
    "after_a_stop",
    "overspent",
    "miscounted",
    "wrong_files",
    "wrong_verdict",
    "wrong_handover",
    "wrong_backlog",
    "asked_too_soon",
)


@dataclass
class Audit:
    messages: int = 0
    turns: Counter = field(default_factory=Counter)
    """Every ended turn of every child, by what it means for the parent."""
    seen: Counter = field(default_factory=Counter)
    """Other events, by kind."""
    faults: dict = field(default_factory=dict)

    @property
    def results(self):
        return sum(self.turns[it] for it in ("result", "restart notice", "budget notice", "failure notice"))

    def add(self, kind, *items):
        assert kind in FAULTS
        if items:
            self.faults.setdefault(kind, []).extend(items)
