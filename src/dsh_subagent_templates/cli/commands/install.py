"""`install` and `uninstall`."""

import shlex

from ..options import DshOption, HomeOption, ProfileOption, open_profile
from ..preflight import check_configuration
from ..render.output import say


def install(profile: ProfileOption, home: HomeOption = None, dsh: DshOption = None) -> None:
    """Add the plugin to a DSH profile, or refresh it."""
    from ...profile import install as installer
    from ...profile.host import check_executable
    from ...profile.patches import read_row

    target = open_profile(home, profile)
    host = check_executable(target, dsh)
    check_configuration(target)
    changed = installer.install(target, repair=not host.from_npm)
    say(f"{'Installed into' if changed else 'Already up to date in'} {target.folder}")
    say(f"Configure it in {read_row(target).file or target.patch_file}")
    # The `dsh` from PyPI has no default home.
    start = shlex.join([str(dsh or "dsh"), "--profile", target.name])
    say(f"Start it with DSH_HOME={shlex.quote(str(target.home))} {start}")


def uninstall(profile: ProfileOption, home: HomeOption = None) -> None:
    """Take the plugin out of a DSH profile. Your templates and sessions stay."""
    from ...profile import install as installer

    target = open_profile(home, profile)
    say(f"{'Removed from' if installer.uninstall(target) else 'Not installed in'} {target.folder}")
