"""`dsh-subagents trust`."""

from pathlib import Path
from typing import Annotated

import typer

from ...profile.layout import OWN_PROFILE
from ..options import HomeOption, ProfileOption, open_profile
from ..render.asks import ask_lines
from ..render.output import say


def trust(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", exists=True, help="Task files, whose commands are trusted as well."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Trust without asking, as in CI.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Forget all trust in this repository.")] = False,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
) -> None:
    """Show what this project asks for, and trust it."""
    from ...files.discovery.sites import site_of
    from ...files.trust import change_trust
    from ..trusting import asks_by_site, confirm, grant, refuse_in_a_child

    refuse_in_a_child()
    opened, site = open_profile(home, profile), site_of(Path.cwd())
    if revoke:
        was_known = change_trust(opened.home, site, lambda known: known.revoking())
        say(f"{site.top} and its worktrees are no longer trusted." if was_known else f"{site.top} was not trusted.")
        return
    asks = asks_by_site(opened, Path.cwd(), files or ())
    if not asks:
        say(f"{site.top} asks for nothing that needs trust. `dsh-subagents init` gives it a check.")
        say("If a task was refused in the web app, add `--profile web`. If a program was, name the agent's file.")
        return
    for where, found in asks.items():
        say("\n".join([f"{where.top} asks for:", *(line for ask in found for line in ("", *ask_lines(ask))), ""]))
    if not any(ask.waits for found in asks.values() for ask in found):
        say("All of this is trusted already.")
    elif confirm("Trust this, for the repository and its worktrees?", yes=yes):
        for where, found in asks.items():
            grant(opened.home, where, found)
        say("Trusted. A change to these values needs trust again, and `dsh-subagents trust --revoke` takes it back.")
    else:
        say("Nothing was trusted.")
        raise typer.Exit(1)
