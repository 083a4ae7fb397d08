"""Configuration as the settings page gets it: JSON, with a stand-in for each expression and each secret.

A secret's stand-in is the path at which the file has it, so the page can move or remove it, but never read it.
"""

import re
from collections.abc import Iterator
from typing import Any

from .problems import Path
from .raw import Expression, walk

SECRET_MAPS = ("env", "headers")
"""Every value of a key with such a name counts as a secret."""

_EXPRESSION = "__jsExpr"  # as DSH itself writes it in JSON
_SECRET = "__secret"
_PROSE = {"name", "description", "persona", "outputSchema"}
_WORD = r"(?:key|token|secret|password|authorization)"
_NAMES_ONE = re.compile(rf"{_WORD}$", re.IGNORECASE)
_FLAGS_ONE = re.compile(rf"--[\w-]*{_WORD}", re.IGNORECASE)
_HOLDS_ONE = re.compile(rf"://[^/\s:@]*:[^/\s]*@|{_WORD}(?:=|: )[^\s$]|\bbearer [^\s$]", re.IGNORECASE)
_VARIABLE = re.compile(r"\$.*|[A-Z][A-Z_]*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")


def masked(config: dict[str, Any]) -> dict[str, Any]:
    secrets = set(secret_paths(config))

    def mask(value: Any, path: Path) -> Any:
        if path in secrets:
            return {_SECRET: list(path)}
        if isinstance(value, dict):
            return {key: mask(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [mask(item, (*path, index)) for index, item in enumerate(value)]
        return {_EXPRESSION: str(value)} if isinstance(value, Expression) else value

    return {key: mask(value, (key,)) for key, value in config.items()}


def unmasked(draft: dict[str, Any], stored: dict[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    """The draft with the secrets of `stored`, and the places whose secret is no longer there."""
    paths = set(secret_paths(stored))
    secrets = {str(list(path)): value for path, value in walk(stored) if path in paths}
    gone: list[Path] = []

    def unmask(value: Any, path: Path) -> Any:
        if isinstance(value, list):
            return [unmask(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if list(value) == [_EXPRESSION]:
            return Expression(value[_EXPRESSION])
        if list(value) == [_SECRET]:
            if str(value[_SECRET]) not in secrets:
                gone.append(path)
            return secrets.get(str(value[_SECRET]), "")
        return {key: unmask(item, (*path, key)) for key, item in value.items()}

    return {key: unmask(value, (key,)) for key, value in draft.items()}, gone


def secret_paths(value: Any, path: Path = (), before: object = None) -> Iterator[Path]:
    """The paths of all values that are, or look like, secrets. `before` is the previous item of a list."""
    if (path[:1] == ("templates",) and len(path) == 3 and path[2] in _PROSE) or path[-1:] == (_SECRET,):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secret_paths(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from secret_paths(item, (*path, index), value[index - 1] if index else None)
    elif _is_secret(value, path, before):
        yield path


def _is_secret(value: object, path: Path, before: object) -> bool:
    # Nearer the top, `env` or `headers` would be a name that the user gave to a pool or a server.
    holder = str(path[-2]) if len(path) >= 4 else ""
    if holder.endswith(SECRET_MAPS):
        return True
    if not isinstance(value, str) or isinstance(value, Expression) or holder.endswith("Env"):
        return False
    announced = _NAMES_ONE.search(str(path[-1])) or _FLAGS_ONE.fullmatch(str(before))
    return bool((announced and value and not _VARIABLE.fullmatch(value)) or _HOLDS_ONE.search(value))
