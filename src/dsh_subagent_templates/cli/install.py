"""`install` and `uninstall`."""

from ..profile import install as installer
from .options import HomeOption, ProfileOption, open_profile
from .output import say


def install(profile: ProfileOption, home: HomeOption = None) -> None:
    """Add the plugin to a DSH profile, or refresh it."""
    target = open_profile(home, profile)
    changed = installer.install(target)
    say(f"{'Installed into' if changed else 'Already up to date in'} {target.folder}")


def uninstall(profile: ProfileOption, home: HomeOption = None) -> None:
    """Take the plugin out of a DSH profile. Your templates and sessions stay."""
    target = open_profile(home, profile)
    say(f"{'Removed from' if installer.uninstall(target) else 'Not installed in'} {target.folder}")
