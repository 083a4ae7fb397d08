"""`web`."""

import os

from ..options import HomeOption, NoOpenOption, PortOption, open_profile
from ..preflight import check_configuration
from ..render.output import warn


def web(port: PortOption = None, no_open: NoOpenOption = False, home: HomeOption = None) -> None:
    """Start DSH's web app with the plugin. It uses the profile `subagents`."""
    from ...profile import host
    from ...profile.install import install
    from ...profile.patches import read_row

    profile = open_profile(home)
    check_configuration(profile)
    install(profile)
    command = host.web_command(profile, port, open_browser=not no_open)
    warn(f"Configuration: {read_row(profile).file or profile.patch_file}")
    # DSH takes this process over, so signals and the exit status are its own.
    os.execve(command[0], command, host.environment(profile))
