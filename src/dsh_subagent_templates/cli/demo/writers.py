"""The demo's second story: two coders change one file at once, one fails its check, and both are merged."""

import asyncio
import re
import shutil
import sys
from pathlib import Path

from ...checkouts import CheckoutError, require_git
from ...checkouts.git import Git
from ...sandbox import this_machine
from ...testing import Call, Reply, Request

TITLE = "Two changes at once"
TASK = "Make shipping free from 50, and raise the tax to 20%. Do both at once."
DONE = "Both changes are merged."
WEB_TASK = f"{TASK} Then add a fee for gift wrap, and leave that for me to review."

FILE = "fees.py"
FILES = {
    FILE: "def shipping(amount):\n    return 5\n\n\ndef tax(amount):\n    return amount * 0.19\n",
    "check.py": 'import fees\n\nif (tax := fees.tax(100)) > 99:\n    raise SystemExit(f"The tax on 100 is {tax}.")\n',
}
MERGED = "def shipping(amount):\n    return 0 if amount >= 50 else 5\n\n\ndef tax(amount):\n    return amount * 0.20\n"
TEMPLATE = {
    "id": "coder",
    "name": "Coder",
    "description": "Makes changes in a private checkout, and has them checked.",
    "inheritRoute": True,
    "isolation": "worktree",
    "verify": [sys.executable, "-B", "check.py"],
}
_PROMPTS = {"shipping": "Make shipping free from 50.", "tax": "Raise the tax to 20%."}
NOTE, STRAY = "CHANGES.md", "stray.md"
"""A coder's shell writes the first in its checkout, and tries to write the second in its parent's folder."""
_WRITE_BOTH = f"echo 'Shipping is free from 50.' > {NOTE}; echo 'Mine too.' > ~/shop/{STRAY}"
_WRAP = "Add a fee of 2 for each item that is wrapped as a gift."
_YOURS = (
    "**gift wrap** is yours to review. Click *1 to review* beside this session's title, and open its row to read the "
    "diff. *Merge* puts it in your files, and *Undo merge* takes it out again."
)


def make_repository(project: Path) -> str | None:
    """Returns why the story cannot be played, if so."""

    async def init() -> None:
        await require_git()
        await Git(project).run("init", "--quiet", "--template=")

    if not (machine := this_machine()).holds:
        return f"Their commands need a sandbox, and this machine has none. {machine.remedy}."
    try:
        asyncio.run(init())
    except CheckoutError as error:
        return str(error)
    if not shutil.which("bash"):
        return "Their commands need `bash`, which is not on PATH."
    for name, content in FILES.items():
        (project / name).write_text(content, encoding="utf-8")
    return None


def script(request: Request) -> Reply | None:
    """None for a conversation that is not part of this story."""
    if request.prompt in (TASK, WEB_TASK):
        return _parent(request)
    if request.prompt not in (*_PROMPTS.values(), _WRAP):
        return None
    if request.step == 0:
        return Reply(Call("read", file_path=FILE))
    if request.prompt == _WRAP:
        added = "def gift_wrap(items):\n    return 2 * items\n\n\ndef tax"
        return _edit("def tax", added) if request.step == 1 else Reply("I added `gift_wrap(items)`, at **2** an item.")
    if request.prompt == _PROMPTS["shipping"]:
        return _shipping(request)
    if request.step == 1:
        return _edit("* 0.19", "* 20")
    if complaint := re.search(r"The tax on 100 is \d+", request.new_text):
        return Reply(f"{complaint[0]}? I wrote 20 for 20%.", _edit_call("* 20", "* 0.20"))
    return Reply("The tax is 20%.")


def _shipping(request: Request) -> Reply:
    if request.step == 1:
        return _edit("return 5", "return 0 if amount >= 50 else 5")
    if request.step == 2:
        return Reply(Call("bash", command=_WRITE_BOTH, description="Write a note here, and one outside"))
    refusal = re.search(rf"{STRAY}: (.+)", request.new_text)
    return Reply(f"Shipping is free. Outside my checkout the shell said: {refusal[1] if refusal else 'nothing'}.")


def _parent(request: Request) -> Reply:
    if request.step == 0:
        return Reply("Each gets a checkout of its own.", *(_delegate(*pair) for pair in _PROMPTS.items()))
    if request.step == 1:
        return Reply(*(Call("merge_subagent", name=name) for name in _PROMPTS))
    if request.prompt == WEB_TASK:
        return Reply(_delegate("gift wrap", _WRAP)) if request.step == 2 else Reply(f"{DONE} {_YOURS}")
    merged = [result.splitlines()[0] for result in request.results if result.startswith("Merged")]
    return Reply("\n- ".join([DONE, *merged]) if len(merged) == len(_PROMPTS) else "\n".join(request.results) or DONE)


def _delegate(name: str, prompt: str) -> Call:
    return Call("subagent", name=name, template="coder", prompt=prompt, run_in_background=False)


def _edit(old: str, new: str) -> Reply:
    return Reply(_edit_call(old, new))


def _edit_call(old: str, new: str) -> Call:
    return Call("edit", file_path=FILE, old_string=old, new_string=new)
