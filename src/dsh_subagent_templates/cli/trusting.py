"""The steps of giving trust, which `trust` and `init` share."""

import os
import sys
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

import typer

from ..core.children.child import CHILD_VARIABLE, ID_PREFIX
from ..core.config.catalog import Catalog
from ..core.config.models import ForeignFormat
from ..core.config.trust import Ask, Site
from ..core.errors import CallError, ConfigError
from ..files import Library
from ..files.discovery.places import foreign_places
from ..files.discovery.project_file import is_project_file
from ..files.discovery.sites import site_of
from ..files.task_files import commands_in
from ..files.trust import ask_of_file, change_trust
from ..profile.layout import Profile
from ..profile.patches import read_row


def refuse_in_a_child() -> None:
    """The sandbox keeps a child from the records. This says why, and also stops a child that has full access."""
    if CHILD_VARIABLE in os.environ or os.environ.get("DSH_SESSION_ID", "").startswith(ID_PREFIX):
        raise CallError("A subagent cannot change what is trusted. Ask the user to run this command.")


def read_catalog(profile: Profile, cwd: Path, formats: Collection[ForeignFormat] = ()) -> Catalog:
    """`formats` are imported besides the profile's. Raises `ConfigError` if the project's own file is faulty."""
    config = read_row(profile).parse()
    config = config.model_copy(update={"import_from": list(dict.fromkeys([*config.import_from, *formats]))})
    catalog = Library(profile.home).catalog(config, cwd)
    if fault := catalog.project.fault:
        raise ConfigError(problem for problem in catalog.problems if problem.file == fault.file)
    return catalog


def asks_by_site(profile: Profile, cwd: Path, files: Sequence[Path]) -> dict[Site, list[Ask]]:
    """What the project asks for, with the named files: task files, and agents of tools that the profile leaves out."""
    formats, task_files = list[ForeignFormat](), list[Path]()
    for file in files:
        path = file.absolute()
        found = [it for it in get_args(ForeignFormat) for at in foreign_places(it, cwd) if path.is_relative_to(at.path)]
        formats += found
        task_files += [file] * (not found and not is_project_file(path) and ".dsh/agents/" not in f"{path}/")
    asks = {site_of(cwd): list(read_catalog(profile, cwd, formats).project.asks)}
    for file in task_files:
        site, ask = ask_of_file(profile.home, file, commands_in(file))
        same = next((known for known in asks if known.top == site.top), site)
        asks.setdefault(same, []).append(ask)
    return {site: found for site, found in asks.items() if found}


def confirm(question: str, *, yes: bool, default: bool = False) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        raise CallError("There is no terminal to ask in, so nothing was changed. Give --yes to agree.")
    return typer.confirm(question, default=default)


def grant(home: Path, site: Site, asks: Sequence[Ask]) -> None:
    """Trusts the values that were shown. The files are not read again, so a change meanwhile is not trusted."""
    change_trust(home, site, lambda trust: trust.granting(asks, time.time()))
