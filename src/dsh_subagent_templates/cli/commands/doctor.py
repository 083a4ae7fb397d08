"""`doctor`."""

import typer

from ...profile.layout import OWN_PROFILE
from ..options import DshOption, HomeOption, ProfileOption, open_profile
from ..render.output import say


def doctor(profile: ProfileOption = OWN_PROFILE, home: HomeOption = None, dsh: DshOption = None) -> None:
    """Check the whole set-up, and say what to mend. Calls no model."""
    from ..doctor.file_checks import check_setup

    failed = False
    for finding in check_setup(open_profile(home, profile), dsh):
        failed |= finding.level == "error"
        say(f"{finding.level:<8} {finding.subject:<14} " + finding.text.replace("\n", "\n" + " " * 24))
    raise typer.Exit(failed)
