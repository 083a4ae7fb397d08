"""The English wording of configuration problems, by code. The settings page words the same codes in Chinese.

A code that ends in `.typo` is the same problem with a guess, `near`, at what was meant.
"""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Literal

from ..errors import Problem

Path = tuple[str | int, ...]
Severity = Literal["error", "warning", "info"]

UNSUPPORTED = "unsupported"
"""The code of a template key that its backend cannot take."""

WORDING = {
    "required": "is required: add it",
    "blank": "is blank: give it a value",
    "not-text": "must be text: give it a value, in quotes if it looks like a number, a date or true/false",
    "not-list": "must be a list, such as [a, b]",
    "not-mapping": "must be a mapping of keys to values",
    "not-whole": "must be a whole number, in plain digits",
    "not-number": "must be a number, in plain digits",
    "not-boolean": "must be true or false",
    "boolean-for-number": "must be a number, not true or false",
    "not-above": "must be more than {limit}",
    "below": "must be {limit} or more",
    "not-below": "must be less than {limit}",
    "not-a-choice": "must be {choices}",
    "empty-list": "is empty: add an entry",
    "long-list": "has more than the limit of {limit} entries: remove some",
    "long-text": "is longer than the limit of {limit} characters: shorten it",
    "unknown-key": "unknown key: remove it; the keys here are {keys}",
    "unknown-key.typo": "unknown key: did you mean `{near}`?",
    "unknown-key.background": "unknown key: the caller chooses with `run_in_background`, so remove it",
    "bad-id": "must be lowercase letters, digits and hyphens, such as `code-reviewer`",
    "repeated-id": "`{id}` is also the id of templates[{other}]: rename one",
    "bad-tool-name": "must be letters, digits, `_` or `-`, such as `subagent`",
    "taken-tool-name": "is the name of another tool: choose a different one",
    "bad-depth": "must be a whole number from 0, or `provider-managed`",
    "bad-schema": "is not a valid JSON Schema: {reason}",
    "no-route": "has no route: give one of `provider` with `model`, `pool`, or `inheritRoute: true`",
    "several-routes": "has several routes: keep only one of `provider` with `model`, `pool`, or `inheritRoute: true`",
    "half-route": "`provider` and `model` go together: add `{missing}`",
    "route-on-outside": "backend `{backend}` runs its own model: remove `pool` and `inheritRoute`",
    "alias-route": "give either `provider` with `model`, or `pool`",
    "shell-line": "is run without a shell, so `&&`, `|`, `cd` and `NAME=value` do not work: write [sh, -c, {line}]",
    "filter-empty": "is empty: indent `allow` or `deny` under it, or remove it",
    "filter-no-list": "needs `allow` or `deny`: add one, or remove `toolFilter`",
    "allow-empty": "`allow` is empty: list tools, write `allow: []` to allow none, or remove it",
    "bad-variable": "must be the name of a variable, such as OPENAI_API_KEY, with no `$` and no value",
    "bad-server-name": "must be up to 32 letters and digits, with single `-` or `_` between them, such as `my-db`",
    "bad-url": "must start with http:// or https://, and hold no space or password: for a secret, use `tokenEnv`",
    "server-kind": "give either `command` or `url`",
    "server-key": "`{key}` is only for a server with a `{kind}`: remove it",
    "unknown-server": "`{name}` is not in the configuration's `mcpServers`: add it there",
    "unknown-server.typo": "`{name}` is not in the configuration's `mcpServers`: did you mean `{near}`?",
    "project-server": "a project's file cannot use `{name}`: if any project may, set `projects: true` on that server",
    "project-functions": (
        "a project's file can use functions, which run outside the sandbox, only once you trust it: "
        "run `dsh-subagents trust`"
    ),
    "project-memory": (
        "a project's file cannot use the notes of all projects: write `memory: project`, or run `dsh-subagents trust`"
    ),
    "no-template": (
        "there is no template except in projects that bring their own: "
        "add one here or as a file, or set `starters: true`"
    ),
    "no-alias": "`{name}` is not in `modelAliases`, so the parent's route is used: add it there",
    "not-imported": "has agents that are not read (files: {count}): add `{format}` to `importFrom` to use them",
    "most-tools-lost": "the agent has lost most of its tools here, and its description now says so: check its rules",
    "unknown-pool": "`{name}` is not in `pools`, so it works only if the quota-retry plugin has it: add it there",
    "unknown-pool.typo": (
        "`{name}` is not in `pools`, so it works only if the quota-retry plugin has it: did you mean `{near}`?"
    ),
    "unusual-effort": "`{name}` is not a usual effort: make sure that the route offers it",
    "unusual-effort.typo": "`{name}` is not a usual effort: did you mean `{near}`?",
    "unknown-preset": "`{name}` does not come with DSH, so it and its tools are not checked",
    "unknown-preset.typo": (
        "`{name}` does not come with DSH, so it and its tools are not checked; did you mean `{near}`?"
    ),
    "escaping-tool": "`{name}` lets this child start agents or future turns that its tool filter and `maxDepth` do not "
    "bind, though they spend its budget: remove it unless you want that",
    "unknown-tool": "the preset `{preset}` has no tool `{name}`: remove it, unless a plugin of yours adds that tool",
    "unknown-tool.typo": "the preset `{preset}` has no tool `{name}`: did you mean `{near}`?",
    "backend-exists": "a backend named `{name}` already exists: choose another name",
    "unknown-type": "unknown type `{name}`: use {types} or `module:factory`",
    "unknown-type.typo": "unknown type `{name}`: did you mean `{near}`?",
    "needs-extra": 'needs the `{extra}` extra: in the folder you installed from, run `pip install ".[{extra}]"`',
    "unknown-key.merge": "DSH does not merge with `<<`: write the keys out, or give a whole value as an alias",
    "unknown-provider": "DSH has no provider `{name}`, unless a plugin adds it: correct it, or add it to DSH",
    "unknown-provider.typo": "DSH has no provider `{name}`: did you mean `{near}`?",
    "unknown-model": "`{provider}` does not list the model `{name}`: correct it, or add it to that provider",
    "unknown-model.typo": "`{provider}` does not list the model `{name}`: did you mean `{near}`?",
    "lacking-effort": "{route} has no effort `{name}`: choose from {efforts}",
    "no-efforts": "{route} takes no reasoning effort: remove it",
    "dangling-ref": "the reference `{ref}` leads nowhere, and nothing is fetched: define it in this schema",
    "bad-json": "is not valid JSON at line {line}, column {column}: check the quotes, commas and brackets there",
    "id-in-use": "“{name}” has this ID too: change one",
    "still-used": "`{name}` is still used by {users}: keep that name, or change them first",
    "unsupported": "the backend `{backend}` cannot take this: remove it, or use another backend",
    "unsupported.because": "the backend `{backend}` {reason}",
    "typed-secret": "this looks like a secret, which is not saved from here: put it in a variable, and name that",
    "secret-gone": "a hidden value here has left the file since: remove it",
    "missing-pool": "there is no pool `{name}`, or not any more: choose another, or add it",
    "missing-template": "no template here has the id `{name}`: correct it, unless a project of yours has that one",
    "missing-template.typo": "no template here has the id `{name}`: did you mean `{near}`?",
    "not-isolated": "`{name}` is not isolated, and each attempt needs its own checkout: give it `isolation: worktree`",
    "unpriced": "{route} has no known price, so a cost budget refuses every task on it: add it to `prices`",
    "unmetered": "the backend `{backend}` cannot count this, so `{name}` would be refused every task: remove one",
    "unknown-skill": "DSH finds no skill `{name}`: correct it, unless another project of yours has that skill",
    "unknown-skill.typo": "DSH finds no skill `{name}`: did you mean `{near}`?",
    "no-functions": "only a Python program can pass functions, so this template cannot be used in the web app",
    "no-program": "the program `{name}` was not found: install it, or give its full path",
    "no-folder": "`{name}` does not exist: create it, or correct the path",
    "unset-variable": "DSH has no value for `{name}`: correct the name, or set it before DSH starts",
    "hides-file": "{file} has this id too, and is not used while this template has it",
}


def problem(code: str, path: Path = (), severity: Severity = "error", **values: object) -> Problem:
    texts = {name: str(value) for name, value in values.items()}
    return Problem(WORDING[code].format_map(texts), severity, path, code=code, values=texts)


def unknown_name(
    code: str, path: Path, name: str, known: Collection[str], severity: Severity = "warning", **values: object
) -> Problem:
    """The problem `code` or, if `name` is close to a known one, its `.typo` form."""
    if close := nearest(name, known):
        return problem(f"{code}.typo", path, severity, name=name, near=close[0], **values)
    return problem(code, path, severity, name=name, **values)


def under(prefix: Path, problems: Iterable[Problem]) -> list[Problem]:
    """The problems of a part, with paths that start at the whole."""
    return [replace(found, path=(*prefix, *found.path)) for found in problems]


def nearest(word: str, choices: Collection[str], count: int = 1) -> list[str]:
    """The choices that `word` may be a typo of, best first."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[match] for match in difflib.get_close_matches(word[:300].casefold(), folded, count, 0.5)]


def is_unknown_key(found: Problem) -> bool:
    return found.code.partition(".")[0] == "unknown-key"


class Invalid(ValueError):
    """For a model's validator to raise, so that its problem keeps the code."""

    def __init__(self, code: str, **values: object) -> None:
        self.problem = problem(code, (), "error", **values)
        super().__init__(self.problem.message)
