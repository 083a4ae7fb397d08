"""`status`."""

from typing import Annotated

import typer

from ...profile.layout import OWN_PROFILE
from ..options import HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import say_json


def status(
    as_json: JsonOption = False,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
    everything: Annotated[
        bool | None,
        typer.Option(
            "--all/--short",
            help="Every subagent and message, or only what matters now. Default: short as text, all as JSON.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Show what works, waits or went wrong, and the cost."""
    from ..records.status import status_report
    from ..records.status_text import say_status

    short = not (as_json if everything is None else everything)
    state = status_report(open_profile(home, profile), short=short)
    if as_json:
        say_json(state)
    else:
        say_status(state, short=short)
