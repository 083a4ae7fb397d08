"""The tasks of a backlog, and the rules that hold between them."""

import graphlib
import hashlib
import itertools
import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, field_validator

from .. import limits
from ..config.models import Model
from ..config.models.base import Text, Word
from ..config.problems import nearest, under
from ..config.validation import parse
from ..errors import ConfigError, Problem
from ..wording import quote

_ID_CHARS = 200
_SLUG_CHARS = 40
_NEEDS_SHELL = re.compile(r"[|&;<>()$`*?~\n]|^\s*(cd\s|\w+=)")


class Task(Model):
    """One piece of work, which becomes one commit."""

    id: Annotated[Word, Field(max_length=_ID_CHARS)] = ""
    """Without one, it is made from the first words of the prompt."""
    prompt: Text
    after: list[Word] = Field(default_factory=list)
    """The ids of the tasks that must land first."""
    template: Text | None = None
    verify: Annotated[list[Word], Field(min_length=1)] | None = None
    protect: list[Text] | None = None

    @property
    def title(self) -> str:
        return self.prompt.partition("\n")[0].strip()

    @property
    def digest(self) -> str:
        """Of what is asked, however it is wrapped or indented."""
        return hashlib.sha256(" ".join(unicodedata.normalize("NFC", self.prompt).split()).encode()).hexdigest()[:16]

    @property
    def terms(self) -> str:
        """A digest of the other keys that bear on the work. When they change, a task that is not done starts anew."""
        return hashlib.sha256(repr((self.template, self.verify, self.protect)).encode()).hexdigest()[:16]

    @field_validator("after", "protect", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value

    @field_validator("verify", mode="before")
    @classmethod
    def _as_words(cls, value: object) -> object:
        """A command may be written as it is typed in a shell."""
        if isinstance(value, str):
            return ["sh", "-c", value] if _NEEDS_SHELL.search(value) else shlex.split(value)
        if isinstance(value, list) and any(word in ("&&", "||", "|") for word in value):
            raise ValueError("a list is run with no shell: write the command as one text")
        return value

    @field_validator("id")
    @classmethod
    def _is_one_line(cls, id_: str) -> str:
        if not id_.isprintable():
            raise ValueError("must be one line of plain text")
        return id_.strip()

    @field_validator("prompt")
    @classmethod
    def _fits(cls, prompt: str) -> str:
        if len(prompt.encode()) > limits.MESSAGE_BYTES:
            raise ValueError("is over the limit of 1 MiB: put the bulk in a file, and give its path")
        return prompt


GivenTask = Task | Mapping[str, Any] | str


def checked_tasks(given: Iterable[GivenTask]) -> list[Task]:
    """The tasks, each with an id. Raises `ConfigError` with every problem, whose path starts with the task's index."""
    tasks, problems = list[Task](), list[Problem]()
    for index, item in enumerate(given):
        try:
            tasks.append(item if isinstance(item, Task) else parse(Task, _as_mapping(item)))
        except ConfigError as error:
            problems += under((index,), error.problems)
    if problems := problems or list(_repeats(tasks)):
        raise ConfigError(problems)
    tasks = _with_ids(tasks)
    if problems := list(_unknown(tasks)) or list(_cycle(tasks)):
        raise ConfigError(problems)
    return tasks


def located(problems: Iterable[Problem], file: str | None, lines: Sequence[int] = ()) -> ConfigError:
    """The error for problems from `checked_tasks`, with the line on which each task starts if that is known."""
    if not lines:
        return ConfigError(under(("tasks",), problems))
    return ConfigError(replace(it, file=file, line=lines[int(it.path[0])], path=it.path[1:]) for it in problems)


def commands_of(tasks: Iterable[Task]) -> dict[str, list[str]]:
    """All in these tasks that runs a program or weakens a check, and so needs trust."""
    pairs = ((f"{task.id}: {key}", getattr(task, key)) for task in tasks for key in ("verify", "protect"))
    return {name: value for name, value in pairs if value is not None}


def slug(text: str) -> str:
    """The first words of a text, for an id or the name of a branch."""
    words = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", text[:1000]).casefold()))
    return words if len(words) <= _SLUG_CHARS else words[: _SLUG_CHARS + 1].rpartition("-")[0] or words[:_SLUG_CHARS]


def _as_mapping(item: object) -> object:
    return {"prompt": item} if isinstance(item, str) else dict(item) if isinstance(item, Mapping) else item


def _repeats(tasks: Sequence[Task]) -> Iterator[Problem]:
    """A task without an id is known by its text."""
    seen = set[tuple[str, str]]()
    for index, task in enumerate(tasks):
        if (name := (task.id, "" if task.id else task.digest)) not in seen:
            seen.add(name)
        elif task.id:
            yield Problem(f"the id {quote(task.id)} is repeated: give each task its own", path=(index,))
        else:
            yield Problem(f"the task {quote(task.title[:100])} is repeated: keep only one", path=(index,))


def _with_ids(tasks: Sequence[Task]) -> list[Task]:
    taken, numbers, named = {task.id for task in tasks}, dict[str, Iterator[int]](), []
    for task in tasks:
        if not task.id:
            stem = slug(task.title) or "task"
            names = (stem if n == 1 else f"{stem}-{n}" for n in numbers.setdefault(stem, itertools.count(1)))
            task = task.model_copy(update={"id": next(name for name in names if name not in taken)})
            taken.add(task.id)
        named.append(task)
    return named


def _unknown(tasks: Sequence[Task]) -> Iterator[Problem]:
    ids = {task.id for task in tasks}
    for index, task in enumerate(tasks):
        for name in (name for name in task.after if name not in ids):
            close = nearest(name, ids)
            remedy = f"did you mean {quote(close[0])}?" if close else "list the ids of other tasks, as in `[a, b]`"
            yield Problem(f"no task has the id {quote(name[:_ID_CHARS])}: {remedy}", path=(index, "after"))


def _cycle(tasks: Sequence[Task]) -> Iterator[Problem]:
    try:
        graphlib.TopologicalSorter({task.id: task.after for task in tasks}).prepare()
    except graphlib.CycleError as error:
        ids = error.args[1][::-1]
        index = next(index for index, task in enumerate(tasks) if task.id == ids[0])
        cycle = " after ".join(map(quote, ids[:20]))
        yield Problem(f"these tasks form a cycle, so none could start: {cycle}. Take one out", path=(index, "after"))
