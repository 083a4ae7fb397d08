"""The sums of all the homes of a soak."""

from collections import Counter
from dataclasses import dataclass, field

from tests.audit import FAULTS, Audit
from tests.soak.counting import EXPECTED, EXPECTED_TURNS

LONG_RUN = 400
"""With so many kills, every kind of event must have come."""
_KILLS = ("kill-host", "term-host", "kill-python", "kill-program", "kill-backlog")
_SHOWN = 10


@dataclass
class Summary:
    kills: Counter = field(default_factory=Counter)
    found: Audit = field(default_factory=Audit)
    homes: int = 0
    failed: list = field(default_factory=list)
    """A line for each home that has a fault, or that could not be audited."""

    def add(self, other):
        self.kills += other.kills
        self.homes += other.homes
        self.failed += other.failed
        self.found.messages += other.found.messages
        self.found.turns += other.found.turns
        self.found.seen += other.found.seen
        for kind, items in other.found.faults.items():
            self.found.add(kind, *items)

    def missing(self, *, all_kills=True):
        """The kinds that the run should have seen, and did not."""
        if self.kills.total() < LONG_RUN:
            return [] if self.found.results else ["result"]
        wanted = ((self.found.seen, EXPECTED), (self.found.turns, EXPECTED_TURNS), (self.kills, _KILLS * all_kills))
        return [kind for counts, kinds in wanted for kind in kinds if not counts[kind]]

    def lines(self):
        found = self.found
        yield f"{self.kills.total():,} kills in {self.homes:,} homes"
        yield from _table(self.kills, _KILLS)
        yield f"{found.turns.total():,} ended turns, with {found.results:,} results among {found.messages:,} messages"
        yield from _table(found.turns, EXPECTED_TURNS)
        yield "Events"
        yield from _table(found.seen, EXPECTED)
        yield "Faults"
        for kind in FAULTS:
            yield f"{len(items := found.faults.get(kind, [])):9,} {kind.replace('_', ' ')}"
            yield from (f"{'':12}{item}" for item in items[:_SHOWN])
        yield from self.failed


def _table(counts, first):
    return (f"{counts[kind]:9,} {kind}" for kind in dict.fromkeys([*first, *sorted(counts)]))
