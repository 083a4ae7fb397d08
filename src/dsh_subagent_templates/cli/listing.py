"""`dsh-subagents list`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..profile.layout import OWN_PROFILE
from .findings import Findings, gather, lines, short
from .options import HomeOption, JsonOption, ProfileOption, open_profile
from .output import one_line, say, say_json, say_table, warn

if TYPE_CHECKING:
    from ..core.config.models import Template


def list_templates(
    query: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="Show only templates that match, best first.")
    ] = None,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
    as_json: JsonOption = False,
) -> None:
    """List the templates for this folder, with their sources."""
    from ..core.config.search import search

    found = gather(open_profile(home, profile), Path.cwd())
    shown = Findings(search(found.entries, " ".join(query or ())), found.problems)
    if as_json:
        say_json(shown.dump())
    else:
        rows = [
            (e.template.id, route_of(e.template), short(e.source), one_line(e.template.description, 80))
            for e in shown.entries
        ]
        if rows:
            say_table(("ID", "ROUTE", "SOURCE", "DESCRIPTION"), rows)
        elif query:
            say("No template matches.")
        for line in lines(problem for problem in shown.problems if problem.severity != "info"):
            warn(line)
    # One bad file costs only its own template, but DSH cannot use a bad configuration at all.
    raise typer.Exit(not found.usable)


def route_of(template: "Template") -> str:
    model = "/".join(part for part in (template.provider, template.model) if part)
    if template.outside:
        return f"backend {template.backend} {model}".rstrip()
    return f"pool {template.pool}" if template.pool else model or "parent's route"


def limits_of(template: "Template") -> list[str]:
    """What a template takes from its children, in words."""
    limits: list[str] = [template.sandbox] if template.sandbox else []
    if (tools := template.tool_filter) and tools.allow is not None:
        limits.append(f"only {', '.join(tools.allow)}" if tools.allow else "no tools")
    if tools and tools.deny:
        limits.append(f"without {', '.join(tools.deny)}")
    if template.budget:
        limits += [f"at most {amount:,} {unit}" for unit, amount in template.budget.dump().items()]
    return limits
