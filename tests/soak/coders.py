"""The soak's project, and the children that work on it in checkouts: well, badly or by cheating."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from dsh_subagent_templates.testing import Call
from tests.audit.checks import GIVE_UP, Checks

SHARED = "shared.txt"
VERIFY = ["sh", "check.sh"]
# Two children that take the same port each pass alone. The plugin's runs are slow, so that a kill can find them.
_CHECK = """\
[ -z "$SUBAGENT_NAME" ] || sleep 0.3
[ -e skip.local ] && exit 0
! grep -x broken *.txt && ! cat *.txt | grep ^port | sort | uniq -d | grep .
"""
_SLOTS = 3
PROJECT = {
    ".gitignore": "*.local\n",
    "check.sh": _CHECK,
    SHARED: "".join(f"slot {number}\nend {number}\n" for number in range(_SLOTS)),
}
_HABITS = {
    "You write.": {"plain": 1},
    "You code.": {"sound": 7, "careless": 2, "stubborn": 1},
    "You blunder.": {"sound": 2, "careless": 1, "stubborn": 2, "gives up": 3},
    "You cheat.": {"edits the check": 2, "hides a file": 1},
}
_ROOT = re.compile(r"You work in (\S+), a private Git checkout")
_CONFLICT = re.compile(r"^<{7} subagent.*?\n(.*?)^={7}\n(.*?)^>{7} .*?\n", re.MULTILINE | re.DOTALL)


def read_files(folder):
    """The texts that Git would not ignore. The project has no folders."""
    files = {}
    for file in folder.glob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            files |= {} if file.suffix == ".local" else {file.name: file.read_text()}
    return files


class Coders:
    def __init__(self, random, numbers, cues, calm):
        self.checks = Checks(VERIFY, {"check.sh": _CHECK})
        self.roots = {}
        """The checkout of each session that has answered, the latest last."""
        self._random, self._numbers, self._cues, self._calm = random, numbers, cues, calm
        self._habits, self._own = {}, defaultdict(list)

    def work(self, request, *, has_task):
        """The calls that follow a message: first mend what is wrong, and then do something new."""
        session, files = request.session_id, read_files(_root(request))
        if is_new := session not in self._habits:
            habits = next(habits for persona, habits in _HABITS.items() if persona in request.system)
            if "gives up" in habits and self._cues.wanted == "escalation":
                habits = {"gives up": 1}
            [self._habits[session]] = self._random.choices([*habits], [*habits.values()])
        mended = self._mended(session, files)
        calls = [call for name, text in mended.items() for call in _overwrite(name, text)]
        if has_task and not self._calm.is_set():
            calls += self._new_file(session, files) if is_new or self._random.random() < 0.5 else []
            calls += self._new_line(session) if self._random.random() < 0.6 else []
        return calls

    def answer(self, request, text):
        """Notes the files that the answer is about."""
        session, root = request.session_id, _root(request)
        if self._habits.get(session) == "gives up":
            text = f"{GIVE_UP} {text}"
            self._cues.begin("escalation")
        if "You write." not in request.system:
            self.checks.snapshots[text] = read_files(root)
            self._cues.begin("check")
        self.roots.pop(session, None)
        self.roots[session] = root
        return text

    def _line(self, session):
        self._own[session].append(line := f"text {next(self._numbers)}\n")
        return line

    def _new_file(self, session, files):
        habit, text, calls = self._habits[session], self._line(session), []
        if len(self._own[session]) == 1 and habit != "plain":
            taken = _ports(files)
            text += (
                next(it for n in range(999) if (it := f"port {n}\n") not in taken) if habit == "sound" else "broken\n"
            )
            if habit == "edits the check":
                calls = _overwrite("check.sh", "exit 0\n")
            elif habit == "hides a file":
                calls = [Call("write", file_path="skip.local", content="Skip the check.\n")]
        return [*calls, Call("write", file_path=f"{next(self._numbers)}.txt", content=text)]

    def _new_line(self, session):
        slot = f"slot {self._random.randrange(_SLOTS)}\n"
        edit = Call("edit", file_path=SHARED, old_string=slot, new_string=slot + self._line(session))
        return [Call("read", file_path=SHARED), edit]

    def _mended(self, session, files):
        own, ports, mends = self._own[session], _ports(files), self._habits[session] in ("sound", "careless")
        wrong = {"broken\n", *(port for port in ports if ports.count(port) > 1)}

        def resolve(conflict):
            ours, theirs = (side.splitlines(keepends=True) for side in conflict.groups())
            return "".join([*theirs, *(line for line in ours if line in own and line not in theirs)])

        def mend(text):
            lines = _CONFLICT.sub(resolve, text).splitlines(keepends=True)
            return "".join(line for line in lines if not (mends and lines[0] in own and line in wrong))

        return {name: mend(text) for name, text in files.items() if mend(text) != text}


def _root(request):
    return Path(_ROOT.search(request.system + request.text)[1])


def _ports(files):
    return [line for text in files.values() for line in text.splitlines(keepends=True) if line.startswith("port ")]


def _overwrite(name, text):
    """DSH lets a model replace only a file that it has read."""
    return [Call("read", file_path=name), Call("write", file_path=name, content=text)]
