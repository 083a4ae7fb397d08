"""Kills a batch at random moments, starts it again each time, and audits what it yielded and what it asked.

`python -m tests.api.killed_batch --help`
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from dsh_subagent_templates.service.views.session_logs import SessionLogs
from dsh_subagent_templates.testing import Call, ScriptedModel
from tests.support import processes, wait_until
from tests.support.command import Command

PROGRAM = Path(__file__).with_name("batch_program.py")
SLOTS = 4


class KilledBatch:
    def __init__(self, root, model, items, seed):
        self.root, self.model, self.items, self.random = root, model, items, Random(seed)
        self.command, self.left_behind = Command(root, model), []
        self.yielded = []
        """For each life of the program, what it printed."""
        self.asked = defaultdict(list)
        """For each item, the life and the session of every request."""
        model.script = self._script

    def _script(self, request):
        self.model.requests.clear()
        number = int(request.prompt.split()[1])
        self.asked[number].append((len(self.yielded), request.session_id))
        time.sleep(Random(number).random() / 10)
        if number % 3 == 0 and not request.step:
            return Call("glob", pattern="*")
        return json.dumps({"square": number**2})

    def play(self, kills):
        """One kill in five comes while the program starts, or goes through the answers that it has."""
        moments = sorted(self.random.sample(range(1, self.items - 2 * SLOTS), kills))
        try:
            for life, moment in enumerate(moments, 1):
                self._live(moment, self.random.uniform(0, 4) if life % 5 == 0 else math.inf)
            self._live()
            wait_until(lambda: not any(map(processes.alive, self.left_behind)), explain=lambda: "DSH outlived us")
        finally:
            processes.kill_all(self.left_behind)
        return self._audit()

    def _live(self, moment=None, seconds=math.inf):
        """It is killed when so many items have been asked for, or after `seconds`."""
        deadline = time.monotonic() + seconds
        output, command = self.root / "output", self.command
        words = [sys.executable, PROGRAM, str(self.items)]
        with (
            output.open("w") as file,
            subprocess.Popen(words, stdout=file, env=command.env, cwd=command.workspace) as it,
        ):
            try:
                if moment:
                    is_due = lambda: len(self.asked) >= moment or time.monotonic() > deadline  # noqa: E731
                    wait_until(lambda: is_due() or it.poll() is not None, 60 + self.items)
                    time.sleep(self.random.uniform(0, 0.1))
                    self.left_behind += (tree := processes.descendants(it.pid))
                    it.kill()
                    processes.kill_all(tree if self.random.random() < 0.5 else [])
                assert it.wait(60 + self.items) == (-9 if moment else 0)
            finally:
                it.kill()
        self.yielded.append([json.loads(line) for line in output.read_text().split("\n")[:-1]])

    def _audit(self):
        assert sorted(self.yielded[-1]) == [[n, n**2] for n in range(self.items)], "not every key came once"
        first_yielded = {key: life for life, pairs in reversed([*enumerate(self.yielded)]) for key, _ in pairs}
        logs, seen, cuts = SessionLogs(self.command.home), Counter(), Counter()
        for number, requests in self.asked.items():
            (session,) = {session for _, session in requests}
            assert requests[-1][0] <= first_yielded[number], f"item {number} was asked again after its answer"
            *cut, last = [e["data"]["reason"]["kind"] for e in logs.find(session).read() if e["type"] == "turn/end"]
            assert last == "completed" and "completed" not in cut, f"item {number} went on after a whole turn"
            extra = len(requests) - (2 if number % 3 == 0 else 1)
            assert extra <= len(cut), f"item {number} was asked {extra} more times for {len(cut)} cut turns"
            cuts.update(sorted({life for life, _ in requests})[:-1])
            seen.update({"requests": len(requests), "cut turns": len(cut), "repeated requests": extra})
        assert max(cuts.values(), default=0) <= SLOTS, "a kill cost more than the turns at work"
        return seen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=Random().randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
        seen = KilledBatch(Path(root), model, options.items, options.seed).play(options.kills)
    facts = ", ".join(f"{count:,} {what}" for what, count in seen.items())
    print(f"{options.items:,} keys came once each after {options.kills} kills: {facts}.")


if __name__ == "__main__":
    main()
