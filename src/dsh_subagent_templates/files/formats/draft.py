"""A template while its file is being read. Readers can only narrow its rights, and report every key they drop."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePath
from typing import Any, Literal

from ...core.config.efforts import EFFORTS
from ...core.config.models import Config
from ...core.config.validation import nearest
from ...core.errors import Problem
from ..syntax.document import Document, KeyPath, bare_key, line_of, restricts
from .ids import id_from

Severity = Literal["error", "warning", "info"]

# Keys that restrict in one format, though their names do not say so.
_OTHER_RESTRICTIONS = ("mode", "steps", "hooks", "isolation", "disable", "web_search", "approval_policy")


class Draft:
    """What a format's reader works on. An error, or `skip`, keeps the template from loading."""

    def __init__(self, document: Document, file: str, config: Config, trusted: bool) -> None:
        self.document = document
        self.fields = document.fields
        self.path = PurePath(file)
        self.config = config
        self.trusted = trusted
        self.template: dict[str, Any] = {}
        self.problems: list[Problem] = []
        self.loads = True
        self._file = file
        self._denied: set[str] = set()
        for severity, key, message in document.remarks:
            self.say(severity, key, message)

    def say(self, severity: Severity, key: str | KeyPath, message: str) -> None:
        self.report(Problem(message, severity, (key,) if isinstance(key, str) else key))

    def report(self, problem: Problem) -> None:
        """Record a problem at its line in this file."""
        self.problems.append(
            replace(
                problem,
                message=_brief(problem.message),
                path=tuple(_brief(part) if isinstance(part, str) else part for part in problem.path),
                values={name: _brief(value) for name, value in problem.values.items()},
                file=self._file,
                line=line_of(self.document.lines, problem.path),
            )
        )
        self.loads &= problem.severity != "error"

    def warn(self, key: str | KeyPath, message: str) -> None:
        self.say("warning", key, message)

    def refuse(self, key: str | KeyPath, message: str) -> None:
        self.say("error", key, message)

    def skip(self, severity: Severity, key: str | KeyPath, message: str) -> None:
        """The file is valid, but does not describe a subagent."""
        self.say(severity, key, message)
        self.loads = False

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

    def identify(self, default_name: str, persona: str | None) -> None:
        name = self.text("name") or default_name
        self.template.update(id=id_from(name), name=name, persona=persona or None)
        if self.template["id"] != name:
            self.say("info", "name", f"`{name[:100]}` has the id `{self.template['id']}`")
        self.template["description"] = self.text("description")
        if not self.template["description"] and isinstance(self.fields.get("description"), str | None):
            self.refuse("description", "is required: say when to use this agent")

    def route(self, model: str | None, effort_key: str, effort: str | None) -> None:
        """Another tool's model name means nothing here until the user gives it an alias."""
        aliases = {name.casefold(): alias for name, alias in self.config.model_aliases.items()}
        name = (model or "inherit").casefold()
        alias = None if name == "inherit" else aliases.get(name) or aliases.get(name.partition("/")[2])
        if effort and effort.casefold() in EFFORTS:
            self.template["reasoningEffort"] = effort.casefold()
        elif effort:
            self.warn(effort_key, f"ignored: it is none of {quoted(EFFORTS)}")
        self.template.update(alias.dump() if alias else {"inheritRoute": True})
        if alias is None and name != "inherit":
            self.warn("model", f"`{model}` is not in `modelAliases`, so the parent's route is used: add it there")

    def limit_steps(self, key: str) -> None:
        if key not in self.fields:
            return
        steps = self.fields[key]
        if isinstance(steps, str) and steps.isdecimal() and len(steps) < 10:
            steps = int(steps)
        if isinstance(steps, bool) or not isinstance(steps, int) or not 0 < steps < 2**53:
            self.refuse(key, "must be a whole number from 1")
            return
        budget = self.template.setdefault("budget", {"steps": steps})
        budget["steps"] = min(budget["steps"], steps)

    def confine(self, sandbox: Literal["read-only", "workspace-write"]) -> None:
        if self.template.get("sandbox") != "read-only":
            self.template["sandbox"] = sandbox

    def allow_only(self, tools: Iterable[str]) -> None:
        self.template.setdefault("toolFilter", {})["allow"] = list(dict.fromkeys(tools))

    def deny(self, tools: Iterable[str]) -> None:
        for tool in tools:
            if tool not in self._denied:
                self._denied.add(tool)
                self.template.setdefault("toolFilter", {}).setdefault("deny", []).append(tool)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _brief(text: str) -> str:
    """Shortens a message that quotes a long value. It cuts the middle, because the remedy comes last."""
    return text if len(text) <= 400 else f"{text[:200]}…{text[-200:]}"


def _is_typo(key: str, known: str) -> bool:
    """Whether `key` is `known` mistyped, rather than another word."""
    return SequenceMatcher(None, bare_key(key)[:100], bare_key(known)).ratio() >= 0.8
