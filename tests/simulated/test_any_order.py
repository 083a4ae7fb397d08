"""The whole service under seeded sequences of delegations, messages, stops, deletes and crashes.

To see one run: `python -m tests.simulated.replay SEED`.
"""

import logging
from collections import Counter

from tests.simulated.chaos import Chaos

SEQUENCES = 2000


def play(home, seeds):
    seen = Counter()
    for seed in seeds:
        try:
            seen += Chaos(home, seed).play()
        except AssertionError as broken:
            raise AssertionError(f"seed {seed}: {broken}") from broken
    return seen


def test_every_promise_holds(simulation, tmp_path, caplog):
    seen = play(tmp_path, range(SEQUENCES))

    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR] == []
    # A run that did nothing would break no promise either.
    rare = ("depth 3", "stops", "budget reports", "results", "python kills", "host kills")
    assert min(seen[kind] for kind in rare) > SEQUENCES / 10, seen
