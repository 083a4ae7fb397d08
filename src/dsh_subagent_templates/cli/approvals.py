"""The three ways in which `run` answers approvals and questions."""

import asyncio
import json
import os
import sys
import termios
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from ..api.approvals import OnApproval, Reply
from ..core.children.approvals import Approval
from ..core.errors import CallError
from .render.output import one_line, plain, warn
from .run_options import WrongOption

_STDIN, _STDERR = 0, 2
_LINE_BYTES = 65536
Pause = Callable[[], AbstractContextManager[None]]


def choose(mode: str | None, pause: Pause, *, task_on_stdin: bool) -> OnApproval | None:
    """The handler for `--approvals`. `pause` keeps other output off the terminal while a person is asked."""
    # With a pipe on standard input, the keyboard is read through standard error, as pagers do.
    keyboard = _STDIN if os.isatty(_STDIN) else _STDERR
    if mode is None:
        mode = "ask" if (keyboard == _STDIN or task_on_stdin) and _can_ask(keyboard) else "deny"
    if mode not in ("ask", "deny", "fail"):
        raise WrongOption(f"--approvals takes ask, deny or fail, not {mode!r}.")
    if mode == "ask" and not _can_ask(keyboard):
        raise WrongOption("--approvals ask needs a terminal in the foreground: use deny or fail here.")
    return {"ask": _Terminal(keyboard, pause).ask, "deny": None, "fail": _fail}[mode]


def summary(approval: Approval) -> str:
    who = one_line(" > ".join(approval.path), 200) or "The top agent"
    if approval.kind == "question":
        return f"{who} has a question"
    return f"{who} wants to use {one_line(approval.tool)}" + (f" with {approval.sandbox}" if approval.sandbox else "")


def _can_ask(keyboard: int) -> bool:
    """Whether we have a terminal in the foreground. A background job would be suspended at its first read."""
    with suppress(OSError):
        return os.isatty(_STDERR) and os.tcgetpgrp(keyboard) == os.getpgrp()
    return False


async def _fail(approval: Approval) -> Reply:
    raise CallError(f"{summary(approval)} ({one_line(approval.text, 200)}): answer it with `--approvals ask`")


class _Terminal:
    def __init__(self, keyboard: int, pause: Pause) -> None:
        self._keyboard = keyboard
        self._pause = pause
        self._turn = asyncio.Lock()

    async def ask(self, approval: Approval) -> Reply:
        async with self._turn:
            with self._pause():
                # What was typed earlier, perhaps for a request that was withdrawn, must not answer this one.
                termios.tcflush(self._keyboard, termios.TCIFLUSH)
                warn(f"\n{summary(approval)}:\n{_quoted(approval.text)}")
                return await (self._approve(approval) if approval.kind == "approval" else self._answer(approval))

    async def _approve(self, approval: Approval) -> bool:
        for key, value in approval.arguments.items():
            if not (approval.sandbox and key in ("sandbox_permissions", "justification")):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                warn(f"  {one_line(key)}:\n{_quoted(text)}")
        return (await self._read("Allow it once? [y/N] ")).lower() in ("y", "yes")

    async def _answer(self, approval: Approval) -> Reply:
        labels = {str(number): label for number, label in enumerate(approval.options, 1)}
        for number, label in labels.items():
            warn(f"  {number}. {one_line(': '.join(filter(None, (label, approval.options[label]))))}")
        hint = f"{'numbers' if approval.multiple else 'a number'} or text; " if labels else ""
        line = await self._read(f"Your answer ({hint}Enter skips): ")
        numbers = line.replace(",", " ").split() if approval.multiple else [line]
        return [labels[number] for number in numbers] if set(numbers) <= labels.keys() else line

    async def _read(self, prompt: str) -> str:
        print(prompt, end="", file=sys.stderr, flush=True)
        loop, typed = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._keyboard, typed.set)
        try:
            await typed.wait()
        except asyncio.CancelledError:
            warn("(withdrawn)")
            raise
        finally:
            loop.remove_reader(self._keyboard)
        return os.read(self._keyboard, _LINE_BYTES).decode(errors="replace").strip()


def _quoted(text: str) -> str:
    """Marks each line, so that none can pass for ours. Nothing is cut: a person must see all that they allow."""
    return "\n".join(f"  | {line}" for line in plain(text).splitlines())
