"""`doctor`."""

from typing import Annotated

import typer

from ...profile.layout import OWN_PROFILE
from ..doctor.finding import Finding
from ..options import DshOption, HomeOption, ProfileOption, open_profile
from ..render.output import say


def doctor(
    profile: ProfileOption = OWN_PROFILE,
    home: HomeOption = None,
    dsh: DshOption = None,
    try_: Annotated[bool, typer.Option("--try", help="Make one small request to each route in use.")] = False,
) -> None:
    """Check the whole set-up, and say what to mend. Calls no model without --try."""
    import asyncio

    from ..doctor.file_checks import check_setup
    from ..doctor.route_trials import try_routes
    from ..doctor.sqlite_check import check_sqlite

    target, shown = open_profile(home, profile), []

    def show(finding: Finding) -> None:
        shown.append(finding)
        say(f"{finding.level:<8} {finding.subject:<14} " + finding.text.replace("\n", "\n" + " " * 24))

    show(sqlite := check_sqlite())
    if sqlite.level == "ok":  # every other check of the plugin opens the store
        for finding in check_setup(target, dsh):
            show(finding)
    if try_ and any((finding.level, finding.subject) == ("ok", "plugin") for finding in shown):
        asyncio.run(try_routes(target, dsh, show))
    raise typer.Exit(any(finding.level == "error" for finding in shown))
