"""DSH only warns when a plugin's configuration is wrong, so our commands check it before they act."""

from pathlib import Path

import typer

from ..profile.layout import Profile
from .findings import gather, lines
from .output import warn

_SHOWN = 5


def check_configuration(profile: Profile) -> None:
    """Stop if the plugin could not work. Otherwise mention what it will have to leave out."""
    findings = gather(profile, Path.cwd())
    problems = [problem for problem in findings.problems if problem.severity != "info"]
    if not findings.usable:
        warn("\n".join(lines(problems)))
        raise typer.Exit(1)
    for line in lines(problems[:_SHOWN]):
        warn(line)
    if len(problems) > _SHOWN:
        warn(f"`dsh-subagents check` lists {len(problems) - _SHOWN:,} more.")
