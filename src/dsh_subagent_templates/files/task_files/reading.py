"""Chooses a task file's format, and says where in the file a mistake is."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ...core.backlog.tasks import GivenTask, Task, checked_tasks, commands_of, located
from ...core.errors import CallError, ConfigError, Problem
from ..syntax.document import Unreadable
from . import markdown_list, yaml_list

_FILE_BYTES = 64 << 20
_LINE_ID_CHARS = 100
_PROMPT_KEY = re.compile(r"""(^[ \t-]*|[{,] *)["']?prompt["']? *:""", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
"""As in the output of `grep --color=always`."""
_EMPTY = "has no tasks: write a list with `- ` before each task, or give `--prompt` to make a task of each line"


def read_tasks(file: str | Path, prompt: str | None = None) -> list[Task]:
    """The tasks in a file or, for `-`, on standard input. With `prompt`, each line takes the place of its `{}`.

    The list is empty only if every item is ticked. A mistake raises `ConfigError`, with the file and the line.
    """
    if str(file) == "-":
        return parse_tasks(sys.stdin.buffer.read(_FILE_BYTES + 1), "standard input", prompt)
    with Path(file).open("rb") as stream:
        return parse_tasks(stream.read(_FILE_BYTES + 1), str(file), prompt)


def commands_in(file: Path) -> dict[str, list[str]]:
    """What a person trusts when they trust this task file."""
    return commands_of(read_tasks(file))


def parse_tasks(content: bytes, name: str, prompt: str | None = None) -> list[Task]:
    """The same as `read_tasks`, for the content of a file of that name."""
    if prompt is not None and "{}" not in prompt:
        raise CallError("--prompt needs `{}` where each line is to go, as in 'Port {} to the new API'.")
    try:
        items = list(_items(_decode(content), name, prompt))
    except Unreadable as error:
        raise ConfigError([Problem(str(error), file=name, line=error.line)]) from None
    if not items:
        raise ConfigError([Problem(_EMPTY if prompt is None else "is empty: put one item on each line", file=name)])
    wanted = [(line, task) for line, task in items if task is not None]
    try:
        return checked_tasks(task for _, task in wanted)
    except ConfigError as error:
        raise located(error.problems, name, [line for line, _ in wanted]) from None


def _items(text: str, name: str, prompt: str | None) -> Iterator[tuple[int, GivenTask | None]]:
    """Each with its line. A ticked one is None."""
    suffix = Path(name).suffix.lower()
    if prompt is not None:
        for number, line in enumerate((line.strip() for line in text.split("\n")), 1):
            if line:
                id_ = line if len(line) <= _LINE_ID_CHARS and line.isprintable() else ""
                yield number, {"id": id_, "prompt": prompt.replace("{}", line)}
    elif suffix in (".yaml", ".yml", ".json") or (suffix not in (".md", ".markdown") and _PROMPT_KEY.search(text)):
        yield from yaml_list.items(text)
    else:
        yield from markdown_list.items(text)


def _decode(content: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell's `>` writes."""
    if len(content) > _FILE_BYTES:
        raise Unreadable("is over the limit of 64 MiB: split it")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise Unreadable("is not UTF-8 text: save it as UTF-8", content.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise Unreadable("has a null byte, so it is no text file", text.count("\n", 0, text.index("\0")) + 1)
    return _COLOUR.sub("", re.sub(r"\r\n?", "\n", text))
