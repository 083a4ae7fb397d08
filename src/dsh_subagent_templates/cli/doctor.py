"""`doctor`."""

import typer

from ..profile.layout import OWN_PROFILE
from .options import DshOption, HomeOption, ProfileOption, open_profile
from .output import say


def doctor(profile: ProfileOption = OWN_PROFILE, home: HomeOption = None, dsh: DshOption = None) -> None:
    """Check the whole set-up, and say what to mend. Calls no model."""
    from .checkup import checkup

    failed = False
    for finding in checkup(open_profile(home, profile), dsh):
        failed |= finding.level == "error"
        say(f"{finding.level:<8} {finding.subject:<14} " + finding.text.replace("\n", "\n" + " " * 24))
    raise typer.Exit(failed)
