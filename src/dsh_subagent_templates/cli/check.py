"""`dsh-subagents check`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..profile.layout import OWN_PROFILE
from .findings import counted, gather, lines, short
from .listing import limits_of, route_of
from .options import HomeOption, JsonOption, ProfileOption, open_profile
from .output import one_line, say, say_json

if TYPE_CHECKING:
    from ..core.config.catalog import Entry


class FormatName(StrEnum):
    DSH = "dsh"
    CLAUDE_CODE = "claude-code"
    OPENCODE = "opencode"
    CODEX = "codex"


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Template files or folders. Default: the whole configuration."),
    ] = None,
    format_: Annotated[
        FormatName | None,
        typer.Option("--format", help="The format of those files. Default: by their folder, then their keys."),
    ] = None,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
    as_json: JsonOption = False,
) -> None:
    """Say what loads, and what is wrong. The status is 1 if there is an error."""
    if format_ and not paths:
        raise typer.BadParameter("it applies to a PATH, so give one", param_hint="--format")
    findings = gather(open_profile(home, profile), Path.cwd(), paths or (), format_.value if format_ else None)
    if as_json:
        say_json(findings.dump())
    else:
        severities = [problem.severity for problem in findings.problems]
        totals = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
        summary = f"{counted(len(findings.entries), 'template')} loaded, {', '.join(totals)}."
        say("\n".join([*map(_loaded, findings.entries), *lines(findings.problems), summary]))
    raise typer.Exit(findings.failed)


def _loaded(entry: "Entry") -> str:
    details = "; ".join([route_of(entry.template), *limits_of(entry.template)])
    return one_line(f"{short(entry.source)}: loaded `{entry.template.id}` ({details})")
