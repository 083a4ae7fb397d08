"""The shapes of skills and MCP servers on the pipe."""

from ..core.children.equipment import Skill
from ..core.config.models import Model


class SkillQuery(Model):
    names: list[str]
    folders: list[str]
    """Working directories to look from, best first."""
    preset: str | None = None


class Skills(Model):
    found: list[Skill]
    known: list[str]
    """The names of all that there are."""


class ServerName(Model):
    id: str
    name: str


class Launch(Model):
    """How to reach one MCP server: by `command` or by `url`."""

    command: list[str] | None = None
    keeper: list[str]
    """Takes a folder for the command's last words, and then the command."""
    options: list[str]
    """For our sandbox, to hide secrets."""
    outer: list[str]
    """Hides what it can in any other sandbox, or in none."""
    unconfined: list[str]
    """Goes before the command if the child has full access."""
    cwd: str
    sandbox: bool
    url: str | None = None
    given: dict[str, str]
    """A command's variables, or a URL's headers. Any of them may be a secret."""
    marks: dict[str, str]
    """Variables of our own."""
    looked_up: dict[str, str]
    """More of `given`, each with the name of the key that holds its value. Keys stay inside DSH."""
    token: str | None = None
    """The name of the key that is its bearer token."""
    start_seconds: float
    call_seconds: float
    idle_seconds: float


class Unequipped(Model):
    id: str
    cause: str
