"""`dsh-subagents check`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...profile.layout import OWN_PROFILE
from ..options import HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import one_line, say, say_json
from ..render.problems import counted, grouped_lines, problem_lines, short_path
from ..render.templates import limits_of, route_of

if TYPE_CHECKING:
    from ...core.config.catalog import Entry


class FormatName(StrEnum):
    DSH = "dsh"
    CLAUDE_CODE = "claude-code"
    OPENCODE = "opencode"
    CODEX = "codex"
    COPILOT = "copilot"
    GEMINI = "gemini"
    CURSOR = "cursor"


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Template files or folders. Default: the whole configuration."),
    ] = None,
    format_: Annotated[
        FormatName | None,
        typer.Option("--format", help="The format of those files. Default: by their folder, then their keys."),
    ] = None,
    each: Annotated[bool, typer.Option("--all", help="List every warning, also where many are alike.")] = False,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
    as_json: JsonOption = False,
) -> None:
    """Say what loads, and what is wrong. The status is 1 if there is an error."""
    from ..loaded_templates import load_templates

    if format_ and not paths:
        raise typer.BadParameter("it applies to a PATH, so give one", param_hint="--format")
    loaded = load_templates(open_profile(home, profile), Path.cwd(), paths or (), format_.value if format_ else None)
    if as_json:
        say_json(loaded.dump())
    else:
        severities = [problem.severity for problem in loaded.problems]
        totals = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
        summary = f"{counted(len(loaded.entries), 'template')} loaded, {', '.join(totals)}."
        findings = (problem_lines if each else grouped_lines)(loaded.problems)
        say("\n".join([*map(_entry_line, loaded.entries), *findings, summary]))
    raise typer.Exit(loaded.failed)


def _entry_line(entry: "Entry") -> str:
    details = "; ".join([route_of(entry.template), *limits_of(entry.template), *_equipment(entry)])
    return one_line(f"{short_path(entry.source)}: loaded `{entry.template.id}` ({details})")


def _equipment(entry: "Entry") -> list[str]:
    template = entry.template
    named = {"skills": template.skills, "servers": template.mcp_servers, "functions": template.functions}
    words = [f"{kind} {', '.join(names)}" for kind, names in named.items() if names]
    return [*words, f"{template.memory} memory"] if template.memory else words
