"""Plays one seed of `test_any_order`, and prints every session's log and our records."""

import sys
import tempfile
import traceback

import pytest

from tests.simulated import sidecar
from tests.simulated.chaos import ESCALATING, TEMPLATES, Chaos


class Replay(Chaos):
    def close(self):
        events = [(event["time"], id_, event) for id_, log in self.logs.items() for event in log.events]
        names = {id_: child["name"] for id_, child in self.judge.children().items()}
        lines = [
            f"{time / 1000 % 1000:8.3f} {id_} {e['type']} {e['data']}"
            for time, id_, e in sorted(events, key=lambda e: e[0])
        ]
        for query in ("id, parent, state FROM children", "id, recipient, state, reason FROM outbox", "* FROM accounts"):
            lines += [str(tuple(row)) for row in self.judge.rows(f"SELECT {query}")]
        for line in lines:
            for id_, name in names.items():
                line = line.replace(id_, name)
            print(line[:230])
        super().close()


if __name__ == "__main__":
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        sidecar.install(patch)
        try:
            Replay(home, int(sys.argv[1]), ESCALATING if "escalate" in sys.argv else TEMPLATES).play()
        except AssertionError:
            traceback.print_exc(limit=-2, file=sys.stdout)
