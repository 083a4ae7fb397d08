"""The demo's last story: a small backlog becomes a branch, and a careful model takes over where a quick one gave up."""

import asyncio
import sys
from pathlib import Path

from ...checkouts.git import Git
from ...testing import Call, Reply, Request

FILE, BRANCH = "TODO.md", "work/todo"
_TASKS = {
    "Add a function that formats a price": ("labels.py", 'def label(amount):\n    return f"${amount:.2f}"\n'),
    "Split a bill so that no cent is lost": (
        "bills.py",
        "def split(cents, people):\n    return [(cents + n) // people for n in range(people)]\n",
    ),
    "Say in the README how to run the check": ("README.md", "# Till\n\nRun `python check.py` before you commit.\n"),
}
_LOSES_A_CENT = "def split(cents, people):\n    return [cents // people] * people\n"
TODO = "".join(f"- [ ] {task}\n" for task in _TASKS)
_FILES = {
    FILE: TODO,
    "check.py": (
        "import os\n\nif os.path.exists('bills.py'):\n    import bills\n\n"
        "    assert sum(bills.split(100, 3)) == 100, 'a cent is lost'\n"
    ),
}
_CODER = {"provider": "scripted", "isolation": "worktree", "verify": [sys.executable, "-B", "check.py"]}
TEMPLATES = [
    {"id": "coder", "name": "Coder", "description": "Quick.", "model": "quick", "escalate": ["expert"], **_CODER},
    {"id": "expert", "name": "Expert", "description": "Careful.", "model": "careful", **_CODER},
]


def make_repository(project: Path) -> None:
    project.mkdir()
    for name, content in _FILES.items():
        (project / name).write_text(content, encoding="utf-8")
    git(project, "init", "--quiet", "--template=")
    git(project, "add", "--all", "--force")
    who = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
    git(project, *who, "commit", "--quiet", "--no-gpg-sign", "--message", "Start the till")


def git(project: Path, *words: str) -> str:
    return asyncio.run(Git(project).text(*words))


def script(request: Request) -> Reply | None:
    """None for a conversation that is not part of this story."""
    if (task := next((task for task in _TASKS if task in request.prompt), None)) is None:
        return None
    file, content = _TASKS[task]
    if request.step == 0:
        is_hasty = file == "bills.py" and request.model == "quick"
        return Reply(Call("write", file_path=file, content=_LOSES_A_CENT if is_hasty else content))
    return Reply(f"I wrote {file}." if request.results else "GIVE UP: 100 cannot be divided by 3.")
