"""A template while its file is being read. Readers can only narrow its rights, and report every key they drop."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePath
from typing import Any, Literal

from ...core.config.efforts import EFFORTS
from ...core.config.models import Config
from ...core.config.problems import Severity, nearest, problem
from ...core.errors import Problem
from ..syntax.document import Document, KeyPath, Unaliased, bare_key, line_of, restricts
from .definition import Definition
from .ids import id_from

# Keys that restrict in one format, though their names do not say so.
_OTHER_RESTRICTIONS = (
    "mode",
    "steps",
    "hooks",
    "isolation",
    "disable",
    "web_search",
    "approval_policy",
    "agents",
    "policy",
    "timeout_mins",
    "disable-model-invocation",
)
_INCOMPLETE = " (Most of its tools are missing here.)"


class Draft:
    """What a format's reader works on. An error, or `skip`, keeps the template from loading."""

    def __init__(self, definition: Definition, config: Config, settings: Sequence[Definition] = ()) -> None:
        self.definition = definition
        self.config = config
        self.settings = settings
        """The settings files of the format's own tool, weakest first."""
        self.trusted = definition.trusted
        self.template: dict[str, Any] = {}
        self.problems: list[Problem] = []
        self.unaliased: list[Unaliased] = []
        self._obstacles: list[Problem] = []
        self._denied: set[str] = set()
        self._hidden: set[str] = set()
        self.denied_to_all: set[str] = set()
        """The tools that the settings take from every agent of this format."""
        self._report_remarks()

    def beside(self, definition: Definition) -> "Draft":
        """A draft that fills in the same template, but reads and reports on the keys of another definition."""
        view = copy(self)
        view.definition = definition
        view._report_remarks()
        return view

    def within(self, *keys: str) -> "Draft":
        """A draft that reads and reports on one table of this definition. A missing table reads as empty."""
        return self.beside(self.definition.table(*keys))

    @property
    def document(self) -> Document:
        return self.definition.document

    @property
    def fields(self) -> dict[str, Any]:
        return self.definition.fields

    @property
    def file(self) -> str:
        return self.definition.file

    @property
    def path(self) -> PurePath:
        return PurePath(self.file)

    @property
    def loads(self) -> bool:
        return not self._obstacles

    def say(self, severity: Severity, key: str | KeyPath, message: str) -> None:
        self.report(Problem(message, severity, (key,) if isinstance(key, str) else key))

    def report(self, problem: Problem) -> None:
        """Record a problem at its line in this file."""
        path = (*self.definition.at, *problem.path)
        self.problems.append(
            replace(
                problem,
                message=_brief(problem.message),
                path=tuple(_brief(part) if isinstance(part, str) else part for part in path),
                values={name: _brief(value) for name, value in problem.values.items()},
                file=self.file,
                line=line_of(self.document.lines, path),
            )
        )
        if problem.severity == "error":
            self._obstacles.append(problem)

    def warn(self, key: str | KeyPath, message: str) -> None:
        self.say("warning", key, message)

    def refuse(self, key: str | KeyPath, message: str) -> None:
        self.say("error", key, message)

    def skip(self, severity: Severity, key: str | KeyPath, message: str) -> None:
        """The file is valid, but does not describe a subagent."""
        self.say(severity, key, message)
        self._obstacles.append(self.problems[-1])

    def text(self, key: str) -> str | None:
        value = self.fields.get(key)
        if value is not None and not isinstance(value, str):
            self.refuse(key, "must be text: put it in quotes")
            return None
        return (value or "").strip() or None

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        if key not in self.fields:
            return None
        for choice in choices:
            if isinstance(self.fields[key], str) and bare_key(self.fields[key]) == bare_key(choice):
                return choice
        self.refuse(key, f"must be one of {quoted(choices)}")
        return None

    def flag(self, key: str) -> bool:
        value = self.fields.get(key, False)
        if not isinstance(value, bool):
            self.refuse(key, "must be true or false")
        return value is True

    def report_unused_keys(self, known: Collection[str], ignored: Collection[str]) -> None:
        """Report the keys that the reader will not act on."""
        for key in self.fields:
            if key in known:
                continue
            if key in ignored:
                self.say("info", key, "ignored: it has no counterpart in DSH")
                continue
            # Without the prefix, `allowed-tools` suggests `tools` and not `disallowedTools`.
            close = next(iter(nearest(bare_key(key).removeprefix("allowed"), known)), None)
            typo = close is not None and _is_typo(key, close)
            if restricts(key.split(":")[0]) or (close and typo and (restricts(close) or close in _OTHER_RESTRICTIONS)):
                hint = f"did you mean `{close}`?" if close else "remove it, or use this format's own key"
                self.refuse(key, f"looks like a restriction, but this format has no such key: {hint}")
            else:
                self.warn(key, f"unknown key, ignored{f': did you mean `{close}`?' if typo else ''}")

    def identify(
        self, default_name: str, persona: str | None, *, id_: str | None = None, description: str | None = None
    ) -> None:
        """Sets id, name, persona and description. By default the id comes from the name."""
        name = self.text("name") or default_name
        self.template.update(id=id_from(id_ or name), name=name, persona=persona or None)
        if self.template["id"] != (id_ or name):
            self.say("info", "name", f"`{name[:100]}` has the id `{self.template['id']}`")
        self.template["description"] = description or self.text("description")
        if not self.template["description"] and isinstance(self.fields.get("description"), str | None):
            self.refuse("description", "is required: say when to use this agent")

    def description_or_opening(self) -> str | None:
        """The description or, for a format in which that is optional, the first line of the prompt."""
        if description := self.text("description"):
            return description
        opening = self.document.body.partition("\n")[0].strip("# ")[:200]
        if opening:
            self.warn("description", "is missing, so the prompt's first line stands in: say when to use this agent")
        return opening

    def take_effort(self, key: str, effort: str | None = None) -> None:
        """Sets the effort. Call this before `take_model`, whose alias may have an effort of its own."""
        effort = self.text(key) if effort is None else effort
        if effort and effort.casefold() in EFFORTS:
            self.template["reasoningEffort"] = effort.casefold()
        elif effort:
            self.warn(key, f"ignored: it is none of {quoted(EFFORTS)}")

    def take_model(self, *names: str | None, key: str = "model") -> None:
        """Takes the first name that has an alias. Without an alias, another tool's model means nothing here."""
        aliases = {name.casefold(): alias for name, alias in self.config.model_aliases.items()}
        wanted = [name for name in names if name and name.casefold() != "inherit"]
        forms = tuple(form for name in wanted for form in (name.casefold(), name.casefold().partition("/")[2]))
        alias = next((aliases[form] for form in forms if form in aliases), None)
        self.template.update(alias.dump() if alias else {"inheritRoute": True})
        if alias is None and wanted:
            self.report(problem("no-alias", (key,), "warning", name=wanted[0]))
            self.unaliased.append(Unaliased(forms, self.problems[-1]))

    def count(self, key: str) -> int | None:
        if key not in self.fields:
            return None
        value = self.fields[key]
        digits = isinstance(value, str) and value.isdecimal() and len(value) < 10
        # Programs write `20.0` into settings. In a file that a person wrote, `2.000` may mean two thousand.
        if digits or (isinstance(value, float) and value.is_integer() and self.definition.at):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int) or not 0 < value < 2**53:
            self.refuse(key, "must be a whole number from 1")
            return None
        return value

    def limit_steps(self, key: str) -> None:
        if steps := self.count(key):
            budget = self.template.setdefault("budget", {"steps": steps})
            budget["steps"] = min(budget["steps"], steps)

    def confine(self, sandbox: Literal["read-only", "workspace-write"]) -> None:
        if self.template.get("sandbox") != "read-only":
            self.template["sandbox"] = sandbox

    def allow_only(self, tools: Iterable[str]) -> None:
        self.template.setdefault("toolFilter", {})["allow"] = list(dict.fromkeys(tools))

    def keep_only(self, tools: Iterable[str]) -> None:
        """Narrows the allowed tools to those among `tools`."""
        allowed = self.template.get("toolFilter", {}).get("allow")
        self.allow_only(sorted(tool for tool in tools if allowed is None or tool in allowed))

    def hide(self, entry: str) -> None:
        if not self.hides(entry):
            self._hidden.add(entry)
            self.template.setdefault("hide", []).append(entry)

    def hides(self, entry: str) -> bool:
        return entry in self._hidden

    def deny(self, tools: Iterable[str]) -> None:
        is_settings = any(settings.file == self.file for settings in self.settings)
        for tool in tools:
            if is_settings:
                self.denied_to_all.add(tool)
            if tool not in self._denied:
                self._denied.add(tool)
                self.template.setdefault("toolFilter", {}).setdefault("deny", []).append(tool)

    def note_losses(self, key: str | KeyPath, *, kept: int, lost: int) -> None:
        """If most of the agent's tools are lost, warns, and says so in the description that the parent reads."""
        description = self.template.get("description")
        if lost > kept and description and not description.endswith(_INCOMPLETE):
            self.template["description"] = description + _INCOMPLETE
            self.report(problem("most-tools-lost", (key,) if isinstance(key, str) else key, "warning"))

    def _report_remarks(self) -> None:
        for severity, key, message in self.document.remarks:
            self.say(severity, key, message)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _brief(text: str) -> str:
    """Shortens a message that quotes a long value. It cuts the middle, because the remedy comes last."""
    return text if len(text) <= 400 else f"{text[:200]}…{text[-200:]}"


def _is_typo(key: str, known: str) -> bool:
    """Whether `key` is `known` mistyped, rather than another word."""
    return SequenceMatcher(None, bare_key(key)[:100], bare_key(known)).ratio() >= 0.8
