"""Keeps what the user has trusted in DSH's home, out of every project and of every child's reach."""

import json
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..core.config.project import UNTRUSTED
from ..core.config.trust import Ask, Record, Site, Trust
from ..core.errors import CallError, ConfigError, Problem
from .atomic import locked, write_file
from .discovery.places import in_repository
from .discovery.sites import site_of


def trust_file(home: Path) -> Path:
    return home / "subagent-templates" / "trust.json"


def read_trust(home: Path, site: Site) -> Trust:
    """Raises `ConfigError` if the records cannot be read, since they may hold guards."""
    file = trust_file(home)
    try:
        return Trust(site, [Record.model_validate(it) for it in json.loads(file.read_bytes())["records"]])
    except (FileNotFoundError, NotADirectoryError):
        return Trust(site)
    except OSError as error:
        raise ConfigError([Problem(f"cannot be read: {error.strerror}", file=str(file))]) from None
    except (ValueError, KeyError, TypeError):
        message = "is damaged: delete it, and run `dsh-subagents trust` again in each project"
        raise ConfigError([Problem(message, file=str(file))]) from None


def change_trust(home: Path, site: Site, change: Callable[[Trust], Iterable[Record]]) -> bool:
    """Replaces the records, with no other writer in between. Returns whether they changed."""
    file = trust_file(home)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(file.parent):
        trust = read_trust(home, site)
        if (records := list(change(trust))) == list(trust.records):
            return False
        # A repository that is made later at the same path is another one.
        kept = [it for it in records if os.path.isdir(it.top) or os.path.isdir(it.repository)]  # noqa: PTH112
        write_file(file, json.dumps({"records": [record.model_dump(by_alias=True) for record in kept]}, indent=1))
        return True


def ask_of_file(home: Path, file: Path, commands: Mapping[str, Any]) -> tuple[Site, Ask]:
    """What a file of tasks asks of the repository that it lies in."""
    folder = Path(os.path.realpath(file.absolute().parent))
    site, terms = site_of(folder), json.loads(json.dumps(commands))
    trust, name = read_trust(home, site), os.path.relpath(folder / file.name, site.top)
    return site, Ask(name, "", terms, not terms or trust.accepts(name, "", terms), trust.before(name))


def require_trusted(home: Path, file: Path, commands: Mapping[str, Any]) -> None:
    """Refuses the commands of a file that may have come with a clone, unless the user has trusted just these."""
    folders = (Path(os.path.realpath(file.absolute().parent)), Path(os.path.realpath(file)).parent)
    if commands and any(map(in_repository, folders)) and not ask_of_file(home, file, commands)[1].trusted:
        raise CallError(
            f"{file} is in a repository and names commands that you have not trusted as they are now, so nothing was "
            f"started. Read them with `dsh-subagents trust {shlex.quote(str(file))}`.",
            code=UNTRUSTED,
            subject=str(file),
        )
