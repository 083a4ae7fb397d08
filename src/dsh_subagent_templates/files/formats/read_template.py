"""Turns files' bytes into templates, or into the problems that keep them from loading."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from ...core.config.equipment import equipment_problems
from ...core.config.models import Config
from ...core.config.project import UNTRUSTED
from ...core.config.validation import parse_template
from ...core.errors import ConfigError, Problem
from ..syntax import front_matter, json_data, toml_data
from ..syntax.document import Document, FileEntry, Format, Unreadable, decode
from . import claude_code, codex, codex_roles, copilot, cursor, gemini, native, opencode, opencode_agents
from .definition import Definition, Include, Reading
from .draft import Draft
from .ids import id_from
from .refusal import Refused, id_by_content

_READERS: dict[Format, Callable[[Draft], None]] = {
    "dsh": native.read,
    "claude-code": claude_code.read,
    "opencode": opencode.read,
    "codex": codex.read,
    "copilot": copilot.read,
    "gemini": gemini.read,
    "cursor": cursor.read,
}
_ID_KEYS: dict[Format | None, str] = {"dsh": "id", "claude-code": "name", "codex": "name", "gemini": "name"}
_MENDED_BY_TRUST = (UNTRUSTED, "project-server", "project-functions", "project-memory")
_MAX_KEYS = 200
_MAX_PROBLEMS = 50


def read(
    content: bytes,
    file: str,
    format_: Format | None,
    config: Config,
    *,
    trusted: bool,
    settings: Sequence[Definition] = (),
) -> Reading:
    """Reads one file by itself. If no format is given, the file's name and keys decide the format."""
    definition = parse(content, file, trusted=trusted)
    if isinstance(definition, Reading):
        key = _ID_KEYS.get(format_)
        return Refused(None, definition.problems, id_by_content(content, key) if key else "")
    draft = Draft(definition, config, settings)
    if format_ is None:
        format_ = _format_of(draft.path, definition.document)
        if format_ != "dsh" and draft.path.suffix.lower() != ".toml":
            draft.say("info", (), f"read in the format `{format_}`, going by its keys")
    _READERS[format_](draft)
    return _finish(draft, format_)


def read_merged(
    format_: Format | None,
    files: Sequence[Definition | Reading],
    settings: Sequence[Definition],
    config: Config,
    include: Include,
) -> Iterator[tuple[list[str], Reading]]:
    """For a tool that merges definitions: each agent, with the files that define that agent."""
    definitions = [found for found in files if isinstance(found, Definition)]
    unread = [found for found in files if isinstance(found, Reading)]
    yield from (([str(reading.problems[0].file)], reading) for reading in unread)
    if format_ == "codex":
        agents = codex_roles.agents(definitions, settings, include)
    else:
        broken = [str(it.problems[0].file) for it in unread if it.problems[0].severity == "error"]
        format_, agents = "opencode", opencode_agents.agents(definitions, broken, settings, include)
    for agent in agents:
        draft = Draft(agent.main, config, settings)
        try:
            agent.read(draft)
            reading = _finish(draft, format_)
        except Exception as error:  # One agent must never cost a session its other templates.
            reading = Reading.crashed(agent.main.file, error)
        yield agent.files, reading


def parse(content: bytes, file: str, *, trusted: bool) -> Definition | Reading:
    """An agent's file, before any format gives its keys a meaning."""
    path = PurePath(file)
    if path.name.startswith("README"):
        return Reading(None, (Problem("not an agent: it is a README", "info", file=file),))
    try:
        text = decode(content)
        document = toml_data.parse(text) if path.suffix.lower() == ".toml" else front_matter.parse(text)
    except Unreadable as error:
        return Reading.failed(file, str(error), error.line)
    if document is None:
        return _without_front_matter(path, text)
    if len(document.fields) > _MAX_KEYS:
        return Reading.failed(file, f"has more than {_MAX_KEYS} keys: remove what is not about the agent", 1)
    return Definition(document, file, trusted)


def parse_settings(content: bytes, file: str, *, trusted: bool) -> Definition | Reading:
    try:
        syntax = toml_data if file.endswith(".toml") else json_data
        return Definition(syntax.parse(decode(content)), file, trusted)
    except Unreadable as error:
        return Reading.failed(file, str(error), error.line)


def _finish(draft: Draft, format_: Format) -> Reading:
    entry = None
    # Our own format is validated even after an error, so that one run lists every mistake.
    if draft.loads or format_ == "dsh":
        try:
            template = parse_template(draft.template)
            for problem in equipment_problems(template, draft.config, trusted=draft.trusted):
                draft.report(problem)
            entry = FileEntry(template, draft.file, format_, draft.document.lines, next(iter(draft.unaliased), None))
        except ConfigError as error:
            for problem in error.problems:
                draft.report(problem)
    worst_first = sorted(dict.fromkeys(draft.problems), key=lambda problem: problem.severity != "error")
    problems = sorted(worst_first[:_MAX_PROBLEMS], key=lambda problem: (problem.file != draft.file, problem.line or 0))
    if more := len(worst_first) - len(problems):
        problems.append(Problem(f"and {more:,} more findings", "info", file=draft.file))
    if draft.loads:
        return Reading(entry, tuple(problems))
    errors = [problem for problem in draft.problems if problem.severity == "error"]
    awaits_trust = format_ == "dsh" and all(problem.code in _MENDED_BY_TRUST for problem in errors)
    return Refused(None, tuple(problems), _intended_id(draft, format_), entry if awaits_trust else None)


def _intended_id(draft: Draft, format_: Format) -> str:
    names = (draft.template.get("id"), *draft.definition.at[-1:], draft.fields.get(_ID_KEYS.get(format_, "")))
    return next((id_from(name) for name in names if isinstance(name, str)), "")


def _without_front_matter(path: PurePath, text: str) -> Reading:
    if "\0" in text:
        return Reading.failed(str(path), "is not UTF-8 text: save it as UTF-8", 1)
    if path.stem.isupper() or path.stem.lower() == "readme":
        return Reading(None, (Problem("not an agent: it has no front matter", "info", file=str(path)),))
    message = "not an agent: it has no front matter. If it is one, start it with a line `---`"
    return Reading(None, (Problem(message, "warning", file=str(path), line=1),))


def _format_of(path: PurePath, document: Document) -> Format:
    keys, tools = document.fields.keys(), document.fields.get("tools")
    if path.suffix.lower() == ".toml":
        return "codex"
    if keys & {"id", "provider", "pool", "inheritRoute", "backend", "preset", "toolFilter", "sandbox"}:
        return "dsh"
    if copilot.recognises(path, document):
        return "copilot"
    if keys & {"mode", "permission", "permissions"} or isinstance(tools, dict):
        return "opencode"
    if gemini.recognises(document):
        return "gemini"
    if keys & {"readonly", "is_background"}:
        return "cursor"
    if "name" in keys and keys & {"tools", "disallowedTools", "permissionMode", "maxTurns", "model", "color"}:
        return "claude-code"
    return "dsh"
