"""`dsh-subagents list`."""

from pathlib import Path
from typing import Annotated

import typer

from ...profile.layout import OWN_PROFILE
from ..options import HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import one_line, say, say_json, say_table, warn
from ..render.problems import grouped_lines, short_path
from ..render.templates import route_of


def list_templates(
    query: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="Show only templates that match, best first.")
    ] = None,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
    as_json: JsonOption = False,
) -> None:
    """List the templates for this folder, with their sources."""
    from ...core.config.search import search
    from ..loaded_templates import LoadedTemplates, load_templates

    found = load_templates(open_profile(home, profile), Path.cwd())
    shown = LoadedTemplates(search(found.entries, " ".join(query or ())), found.problems)
    if as_json:
        say_json(shown.dump())
    else:
        rows = [
            (e.template.id, route_of(e.template), short_path(e.source), one_line(e.template.description, 80))
            for e in shown.entries
        ]
        if rows:
            say_table(("ID", "ROUTE", "SOURCE", "DESCRIPTION"), rows)
        elif query:
            say("No template matches.")
        for line in grouped_lines(problem for problem in shown.problems if problem.severity != "info"):
            warn(line)
    # One bad file costs only its own template, but DSH cannot use a bad configuration at all.
    raise typer.Exit(not found.usable)
