"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..profile.layout import OWN_PROFILE, Profile, find_home


def _or_given_earlier(context: typer.Context, home: Path | None) -> Path | None:
    return home or context.find_root().params.get("home")


HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        file_okay=False,
        callback=_or_given_earlier,
        help="DSH's home folder. Default: $DSH_HOME, then ~/.dsh.",
    ),
]
ProfileOption = Annotated[str, typer.Option("--profile", metavar="NAME", help="The DSH profile.")]
DshOption = Annotated[
    Path | None,
    typer.Option("--dsh", metavar="PATH", help="The DSH that you run this profile with. Default: `dsh` on PATH."),
]
PortOption = Annotated[
    int | None, typer.Option("--port", metavar="N", min=0, max=65535, help="The port. 0 picks a free one.")
]
NoOpenOption = Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_profile(home: Path | None, name: str = OWN_PROFILE) -> Profile:
    """The profile that the options name. A mistyped name is an error, not an empty configuration."""
    profile = Profile(find_home(home), name)
    profile.check_known()
    return profile
