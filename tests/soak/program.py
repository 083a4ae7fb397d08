"""A parent with a mailbox: a user's batch on the soak's home, which is killed and started again."""

import json
import subprocess
import sys

from tests.api.killed_batch import PROGRAM
from tests.support import processes
from tests.support.command import Command


class Program:
    def __init__(self, root, model):
        self.yielded = []
        """For each of its lives, the keys and answers that it printed."""
        self.command, self._output = Command(root, model), root / "yielded"
        self._process, self._left_behind = None, []

    def start(self, items):
        with self._output.open("w") as file:
            words, command = [sys.executable, PROGRAM, str(items)], self.command
            self._process = subprocess.Popen(words, stdout=file, env=command.env, cwd=command.workspace)

    def kill(self, *, with_its_dsh):
        self._left_behind += (tree := processes.descendants(self._process.pid))
        self._process.kill()
        processes.kill_all(tree if with_its_dsh else [])
        self._ended(-9)

    def finish(self, items):
        """A last life, which must come to the end of so many items."""
        self.start(items)
        self._ended(0)

    def close(self):
        if self._process:
            processes.kill_all([*self._left_behind, *processes.descendants(self._process.pid)])
            self._process.kill()

    def _ended(self, status):
        assert self._process.wait(600) == status, "the program failed by itself"
        self.yielded.append([json.loads(line) for line in self._output.read_text().split("\n")[:-1]])
        self._process = None if status == 0 else self._process
