"""DSH only warns when a plugin's configuration is wrong, so our commands check it before they act."""

from pathlib import Path

import typer

from ..profile.layout import Profile
from .render.output import warn
from .render.problems import problem_lines

_SHOWN = 5


def check_configuration(profile: Profile, *, direct: bool = False) -> None:
    """Stop if the plugin could not work. Otherwise mention what it will have to leave out.

    A `direct` command chooses its templates itself, and so gets a refusal of its own for one that needs trust.
    """
    from ..core.config.project import UNTRUSTED
    from .loaded_templates import load_templates

    loaded = load_templates(profile, Path.cwd())
    problems = loaded.pressing
    if not loaded.usable:
        warn("\n".join(problem_lines(problems)))
        raise typer.Exit(1)
    if direct:
        problems = [it for it in problems if (it.severity, it.code) != ("error", UNTRUSTED)]
    for line in problem_lines(problems[:_SHOWN]):
        warn(line)
    if len(problems) > _SHOWN:
        warn(f"`dsh-subagents check` lists {len(problems) - _SHOWN:,} more.")
