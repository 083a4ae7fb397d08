"""Reads a row's settings from the user's patch files as DSH would, but without starting it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node

from ..core.config.models import Config, Route
from ..core.config.raw import checkable
from ..core.config.validation import parse, parse_config
from ..core.errors import ConfigError, Problem
from ..files.patch.reading import children, load, read_text
from .layout import BUNDLE, PATCH_FILE, ROW, Profile

# YAML does not count these as spaces, so they become an invisible part of a key or a value.
_ODD_SPACE = re.compile(r"\A[\xa0\u3000]|[\xa0\u3000]\Z")
_ODD_SPACE_REMEDY = "replace the no-break or wide space with a plain one"


@dataclass(frozen=True)
class Row:
    """A row's effective `config`: None, and in no file, unless a patch sets it."""

    raw: Any = None
    file: Path | None = None
    disabled: bool = False
    problems: tuple[Problem, ...] = ()
    """Warnings about patch entries that were meant for this row and miss it."""
    _node: Node | None = None

    def locate(self, problem: Problem) -> Problem:
        """Give a problem about a key of `raw` its file and line. A problem that has a file is left alone."""
        if problem.file or self.file is None or self._node is None:
            return problem
        node, line = self._node, self._node.start_mark.line
        for part in problem.path:
            if (found := children(node).get(part)) is None:
                break
            line, node = found[0].start_mark.line, found[1]
        if any(map(_has_odd_space, (*problem.path, node.value))):
            problem = replace(problem, message=f"{problem.message}; {_ODD_SPACE_REMEDY}")
        return replace(problem, file=str(self.file), line=line + 1)

    def parse(self) -> Config:
        """Validate `raw` as our configuration, or raise `ConfigError` with files and lines."""
        try:
            return parse_config(checkable(self.raw))
        except ConfigError as error:
            raise ConfigError(map(self.locate, error.problems)) from None


def read_row(profile: Profile, row_id: str = ROW) -> Row:
    """Reads a row. The home's patch outranks the profile's, and each `config` replaces the earlier one whole."""
    row = Row()
    for file in (profile.patch_file, profile.home / PATCH_FILE):
        for entry, node in _entries(file):
            if str(entry.get("id")).strip() == row_id:
                _refuse_odd_spaces(node, file)
            if row_id == ROW and (reason := _why_ignored(entry)):
                warning = Problem(reason, "warning", file=str(file), line=node.start_mark.line + 1)
                row = replace(row, problems=(*row.problems, warning))
            if entry.get("id") != row_id or (row_id == ROW and entry.get("name", BUNDLE) != BUNDLE):
                continue
            if "config" in entry:
                row = replace(row, raw=entry["config"], file=file, _node=children(node)["config"][1])
            if "disabled" in entry:
                row = replace(row, disabled=entry["disabled"] is True)
    return row


def default_route(profile: Profile) -> Route:
    """The model of a new session, which is the one last picked in the web app."""
    row = read_row(profile, "agent-default-model")
    try:
        return parse(Route, row.raw or {"provider": "deepseek-official", "model": "deepseek-flash"})
    except ConfigError as error:
        raise ConfigError(map(row.locate, error.problems)) from None


def key_variable(profile: Profile, provider: str) -> str | None:
    """The name under which DSH looks for a provider's API key, if it needs one."""
    if provider == "deepseek-official":
        match read_row(profile, "llm-deepseek").raw:
            case {"apiKeyEnv": str(variable)}:
                return variable
        return "DEEPSEEK_API_KEY"
    match read_row(profile, "llm-pi-ai").raw:
        case {"providers": dict(providers)} if isinstance(providers.get(provider), dict):
            return str(providers[provider].get("apiKeyEnv") or "") or None
    return None


def _has_odd_space(value: object) -> bool:
    return isinstance(value, str) and _ODD_SPACE.search(value) is not None


def _refuse_odd_spaces(row: Node, file: Path) -> None:
    """Refuses an odd space in an indent, which moves a line, even a restriction, out of `config` unnoticed."""
    for key, value in row.value:
        if _has_odd_space(key.value) or (key.value == "id" and _has_odd_space(value.value)):
            raise ConfigError([Problem(_ODD_SPACE_REMEDY, file=str(file), line=key.start_mark.line + 1)])


def _why_ignored(entry: dict[str, Any]) -> str | None:
    """Why an entry that looks meant for our row does not do what it says. DSH is silent about these."""
    if entry.get("id") != ROW:
        meant = BUNDLE in (entry.get("id"), entry.get("name")) or entry.get("id") == ROW.removesuffix("s")
        return f"this entry does not reach the plugin: write `id: {ROW}`" if meant else None
    if entry.get("name", BUNDLE) != BUNDLE:
        return f"DSH skips this entry, because its `name` is not `{BUNDLE}`: remove `name`"
    for field in Config.model_fields.values():
        if field.alias in entry:
            return f"`{field.alias}` is ignored here: indent it under `config`"
    return None


def _entries(file: Path) -> Iterator[tuple[dict[str, Any], Node]]:
    entries, root = load(read_text(file), file)
    for entry, node in zip(entries, root.value, strict=True):
        if isinstance(entry.get("insert"), list):
            inserted = zip(entry["insert"], children(node)["insert"][1].value, strict=True)
            yield from (pair for pair in inserted if isinstance(pair[0], dict))
        else:
            yield entry, node
