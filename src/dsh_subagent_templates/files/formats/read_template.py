"""Turns one file's bytes into a template, or into the problems that keep it from loading."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from ...core.config.models import Config
from ...core.config.validation import parse_template
from ...core.errors import ConfigError, Problem
from ..syntax import front_matter, toml_data
from ..syntax.document import Document, FileEntry, Format, Unreadable
from . import claude_code, codex, native, opencode
from .draft import Draft

_READERS: dict[Format, Callable[[Draft], None]] = {
    "dsh": native.read,
    "claude-code": claude_code.read,
    "opencode": opencode.read,
    "codex": codex.read,
}
_MAX_KEYS = 200
_MAX_PROBLEMS = 50


@dataclass(frozen=True)
class Reading:
    entry: FileEntry | None
    problems: tuple[Problem, ...]

    @classmethod
    def failed(cls, file: str, message: str, line: int | None = None) -> "Reading":
        return cls(None, (Problem(message, file=file, line=line),))


def read(content: bytes, file: str, format_: Format | None, config: Config, *, trusted: bool) -> Reading:
    """Without a format, the file's own keys decide which it is."""
    path = PurePath(file)
    if path.name.startswith("README"):
        return Reading(None, (Problem("not an agent: it is a README", "info", file=file),))
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
        document = toml_data.parse(text) if path.suffix.lower() == ".toml" else front_matter.parse(text)
    except UnicodeDecodeError as error:
        return Reading.failed(file, "is not UTF-8 text: save it as UTF-8", content.count(b"\n", 0, error.start) + 1)
    except Unreadable as error:
        return Reading.failed(file, str(error), error.line)
    if document is None:
        return _without_front_matter(path, text)
    if len(document.fields) > _MAX_KEYS:
        return Reading.failed(file, f"has more than {_MAX_KEYS} keys: remove what is not about the agent", 1)
    draft = Draft(document, file, config, trusted)
    if format_ is None:
        format_ = _format_of(path, document)
        if format_ != "dsh" and path.suffix.lower() != ".toml":
            draft.say("info", (), f"read in the format `{format_}`, going by its keys")
    _READERS[format_](draft)
    return _finish(draft, file, format_)


def _finish(draft: Draft, file: str, format_: Format) -> Reading:
    entry = None
    # Our own format is validated even after an error, so that one run lists every mistake.
    if draft.loads or format_ == "dsh":
        try:
            entry = FileEntry(parse_template(draft.template), file, format_, draft.document.lines)
        except ConfigError as error:
            for problem in error.problems:
                draft.report(problem)
    worst_first = sorted(dict.fromkeys(draft.problems), key=lambda problem: problem.severity != "error")
    problems = sorted(worst_first[:_MAX_PROBLEMS], key=lambda problem: problem.line or 0)
    if more := len(worst_first) - len(problems):
        problems.append(Problem(f"and {more:,} more findings", "info", file=file))
    return Reading(entry if draft.loads else None, tuple(problems))


def _without_front_matter(path: PurePath, text: str) -> Reading:
    if "\0" in text:
        return Reading.failed(str(path), "is not UTF-8 text: save it as UTF-8", 1)
    if path.stem.isupper() or path.stem.lower() == "readme":
        return Reading(None, (Problem("not an agent: it has no front matter", "info", file=str(path)),))
    message = "not an agent: it has no front matter. If it is one, start it with a line `---`"
    return Reading(None, (Problem(message, "warning", file=str(path), line=1),))


def _format_of(path: PurePath, document: Document) -> Format:
    keys = document.fields.keys()
    if path.suffix.lower() == ".toml":
        return "codex"
    if keys & {"id", "provider", "pool", "inheritRoute", "backend", "preset", "toolFilter", "sandbox"}:
        return "dsh"
    if keys & {"mode", "permission", "permissions"} or isinstance(document.fields.get("tools"), dict):
        return "opencode"
    if "name" in keys and keys & {"tools", "disallowedTools", "permissionMode", "maxTurns", "model", "color"}:
        return "claude-code"
    return "dsh"
