"""Configuration as the settings page gets it: JSON, with a stand-in for each expression and each secret.

A secret's stand-in is a keyed digest of the secret. So the page can move or remove a secret but never read it, and a
secret that was changed by hand counts as a change.
"""

import hmac
import re
import secrets
from collections.abc import Iterator
from typing import Any

from .problems import Path
from .raw import Expression, walk

SECRET_MAPS = ("env", "headers")
"""Every value of a key with such a name counts as a secret, except in a template, whose `env` is not for secrets."""

_EXPRESSION = "__jsExpr"  # as DSH itself writes it in JSON
_SECRET = "__secret"
_KEY = secrets.token_bytes(32)
_PROCESS = secrets.token_hex(4)
"""Begins each digest that was made with this process's key."""
_PROSE = {"name", "description", "persona", "outputSchema"}
_WORD = r"(?:key|token|secret|password|authorization)"
_NAMES_ONE = re.compile(rf"{_WORD}$", re.IGNORECASE)
_FLAGS_ONE = re.compile(rf"--[\w-]*{_WORD}", re.IGNORECASE)
_HOLDS_ONE = re.compile(rf"://[^/\s:@]*:[^/\s]*@|{_WORD}(?:=|: )[^\s$]|\bbearer [^\s$]", re.IGNORECASE)
_VARIABLE = re.compile(r"\$.*|[A-Z][A-Z_]*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")


def masked(config: dict[str, Any]) -> dict[str, Any]:
    hidden = set(secret_paths(config))

    def mask(value: Any, path: Path) -> Any:
        if path in hidden:
            return {_SECRET: _digest(value)}
        if isinstance(value, dict):
            return {key: mask(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [mask(item, (*path, index)) for index, item in enumerate(value)]
        return {_EXPRESSION: str(value)} if isinstance(value, Expression) else value

    return {key: mask(value, (key,)) for key, value in config.items()}


def unmasked(draft: dict[str, Any], stored: dict[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    """The draft with the secrets of `stored`, and the places whose secret is no longer there."""
    paths = set(secret_paths(stored))
    values = {_digest(value): value for path, value in walk(stored) if path in paths}
    gone: list[Path] = []

    def unmask(value: Any, path: Path) -> Any:
        if isinstance(value, list):
            return [unmask(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if list(value) == [_EXPRESSION]:
            return Expression(value[_EXPRESSION])
        if list(value) == [_SECRET]:
            if str(value[_SECRET]) not in values:
                gone.append(path)
            return values.get(str(value[_SECRET]), "")
        return {key: unmask(item, (*path, key)) for key, item in value.items()}

    return {key: unmask(value, (key,)) for key, value in draft.items()}, gone


def renewed(base: dict[str, Any], draft: dict[str, Any], stored: dict[str, Any]) -> list[dict[str, Any]]:
    """`base` and `draft`, with each stand-in from before a restart replaced by the one that `stored` has in its place.

    All three are masked.
    """
    now = dict(_stand_ins(stored))
    fresh = {old: now[place] for place, old in _stand_ins(base) if place in now and not old.startswith(_PROCESS)}

    def renew(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(renew, value)]
        if not isinstance(value, dict):
            return value
        return {key: fresh.get(str(item), item) if key == _SECRET else renew(item) for key, item in value.items()}

    return [renew(base), renew(draft)] if fresh else [base, draft]


def _stand_ins(config: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each digest with its place, in which a template is named by its id, since templates can move."""
    values = dict(walk(config))
    for path, value in values.items():
        if path[-1:] == (_SECRET,):
            yield str((path[0], values.get((*path[:2], "id"), path[1:2]), path[2:])), str(value)


def _digest(secret: object) -> str:
    return _PROCESS + hmac.new(_KEY, ascii((type(secret), secret)).encode(), "sha256").hexdigest()[:24]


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
    if holder.endswith(SECRET_MAPS) and path[0] != "templates":
        return True
    if not isinstance(value, str) or isinstance(value, Expression) or holder.endswith("Env"):
        return False
    announced = _NAMES_ONE.search(str(path[-1])) or _FLAGS_ONE.fullmatch(str(before))
    return bool((announced and value and not _VARIABLE.fullmatch(value)) or _HOLDS_ONE.search(value))
