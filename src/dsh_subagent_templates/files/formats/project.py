"""The format of `.dsh/subagents.yaml`."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core.config.keys import keys_of
from ...core.config.models import Config, ProjectConfig, Template
from ...core.config.validation import parse
from ...core.errors import ConfigError, Problem
from ..syntax import yaml_file
from ..syntax.document import decode, line_of
from .native import decimal_points

_MAX_PROBLEMS = 50
_WHOLE_LINE = re.compile(r"[^\s/]+\s+\S")
"""A program's name with a word after it. A path may hold spaces."""
_OWN_KEYS = keys_of(ProjectConfig)
_ELSEWHERE = {
    **{key.name: "belongs to a template: move it to a file in `.dsh/agents`" for key in keys_of(Template)},
    **{key.name: "cannot be set by a project: move it to your own configuration" for key in keys_of(Config)},
    "defaultBudget": "is called `budget` here, since it bounds every task: rename it",
}


def parse_project(content: bytes) -> ProjectConfig:
    """Raises `Unreadable`, or `ConfigError` with the line of each problem."""
    document = yaml_file.parse(decode(content))
    problems = [*_misplaced(document.fields), *decimal_points(_OWN_KEYS, document.fields)]
    reported = {problem.path[0] for problem in problems}
    try:
        config = parse(ProjectConfig, {key: it for key, it in document.fields.items() if key not in reported})
    except ConfigError as error:
        problems += error.problems
    if problems:
        located = (replace(problem, line=line_of(document.lines, problem.path)) for problem in problems)
        raise ConfigError(sorted(located, key=lambda problem: problem.line or 0)[:_MAX_PROBLEMS])
    return _with_rooted_paths(config)


def _with_rooted_paths(config: ProjectConfig) -> ProjectConfig:
    """In `.gitignore` and in `protect`, `/secrets` is the project's folder. So it is hidden besides the machine's."""
    entries = [form for it in config.hide or () for form in (it, *[f".{it}"] * it.startswith("/"))]
    return config.model_copy(update={"hide": list(dict.fromkeys(entries))}) if entries else config


def _misplaced(fields: dict[str, Any]) -> Iterator[Problem]:
    own = {key.name for key in _OWN_KEYS}
    for key, value in fields.items():
        if key not in own and key in _ELSEWHERE:
            yield Problem(_ELSEWHERE[key], path=(key,))
        elif key in own and value is None:
            # In YAML this is what a value that is indented too little looks like.
            yield Problem("is empty: give it a value, or remove it", path=(key,))
        elif key in ("verify", "setup") and isinstance(value, str):
            yield Problem(f"must be a list of a program and its arguments, such as {_as_list(value)}", path=(key,))
        elif key in ("verify", "setup") and isinstance(value, list) and value and _WHOLE_LINE.match(str(value[0])):
            example = _as_list(" && ".join(map(str, value)))
            yield Problem(f"is one command, with an entry for each word, such as {example}", path=(key,))
        elif key in ("budget", "treeBudget") and isinstance(value, dict):
            empty = [name for name, limit in value.items() if limit is None]
            yield from (Problem("is empty: give it a number, or remove it", path=(key, name)) for name in empty)


def _as_list(line: str) -> str:
    words = line.split()
    is_plain = words and len(line) < 200 and all(shlex.quote(word) == word and "=" not in word for word in words)
    if is_plain:
        return f"[{', '.join(words)}]"
    return f"[sh, -c, {json.dumps(line if len(line) < 200 else '...', ensure_ascii=False)}]"
