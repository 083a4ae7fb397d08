"""The steps of giving trust, which `trust` and `init` share."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import typer

from ..core.children.child import CHILD_VARIABLE, ID_PREFIX
from ..core.config.project import Project
from ..core.config.trust import Ask, Site
from ..core.errors import CallError
from ..files import Library
from ..files.trust import change_trust
from ..profile.layout import Profile
from ..profile.patches import read_row


def refuse_in_a_child() -> None:
    """The sandbox keeps a child from the records. This says why, and also stops a child that has full access."""
    if CHILD_VARIABLE in os.environ or os.environ.get("DSH_SESSION_ID", "").startswith(ID_PREFIX):
        raise CallError("A subagent cannot change what is trusted. Ask the user to run this command.")


def read_project(profile: Profile, cwd: Path) -> Project:
    return Library(profile.home).catalog(read_row(profile).parse(), cwd).project


def confirm(question: str, *, yes: bool, default: bool = False) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        raise CallError("There is no terminal to ask in, so nothing was changed. Give --yes to agree.")
    return typer.confirm(question, default=default)


def grant(home: Path, site: Site, asks: Sequence[Ask]) -> None:
    """Trusts the values that were shown. The files are not read again, so a change meanwhile is not trusted."""
    change_trust(home, site, lambda trust: trust.granting(asks, time.time()))
