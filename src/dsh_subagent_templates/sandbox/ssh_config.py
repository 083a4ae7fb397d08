"""The files that a user's SSH configuration names."""

import contextlib
import re
import shlex
from pathlib import Path

from ..core.hiding import literal
from .keeper.patterns import expand

_LINE = re.compile(r"(?im)^[ \t]*(Include|IdentityFile)[ \t=]+(.+)$")


def files(home: str) -> tuple[list[str], list[str]]:
    """The files in `~/.ssh` that it includes, without which `ssh` fails, and the private keys that it names."""
    settings, keys = [f"{home}/.ssh/config"], list[str]()
    for file in settings:
        for keyword, word in _named(Path(file)):
            start, rest = (home, word.partition("/")[2]) if word.startswith(("~/", "%d/")) else (f"{home}/.ssh", word)
            if keyword == "include":
                found = expand([str(Path(literal(start), rest))])
                settings += [path for path in found if path not in settings and _is_settings(Path(path))]
            elif not word.endswith(".pub"):
                keys.append(str(Path(start, rest)))
    return [path for path in settings[1:] if Path(path).is_relative_to(Path(home, ".ssh"))], keys


def _named(file: Path) -> list[tuple[str, str]]:
    found = []
    for keyword, words in _LINE.findall(_text(file) or ""):
        with contextlib.suppress(ValueError):  # a quote is not closed
            found += [(keyword.lower(), word) for word in shlex.split(words, comments=True)]
    return found


def _is_settings(file: Path) -> bool:
    """A wildcard may also match a key."""
    return (text := _text(file)) is not None and "PRIVATE KEY" not in text


def _text(file: Path) -> str | None:
    with contextlib.suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None
    return None
