"""The options of the built-in types, as written under `backends`."""

from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..core.config.models import Model, Text

_LAUNCHERS = ("ssh", "docker", "podman", "kubectl")


def _as_text(value: object) -> object:
    """YAML reads `DEBUG: 1` as a number, which can only have meant the text."""
    return str(value) if type(value) is int else value


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("must be the name of a variable, such as OPENAI_API_KEY, with no `$` and no value")
    return name


Word = Annotated[str, BeforeValidator(_as_text)]
Command = Annotated[list[Word], Field(min_length=1)]
Variable = Annotated[str, AfterValidator(_variable)]


class Options(Model):
    env: dict[Variable, Word] = Field(default_factory=dict)
    pass_env: list[Variable] = Field(default_factory=list)


class CodexOptions(Options):
    config: dict[str, Any] = Field(default_factory=dict)


class DshSdkOptions(Options):
    patches: list[Text] = Field(default_factory=list)


class AcpOptions(Options):
    command: Command
    writable: list[Text] = Field(default_factory=list)
    sandbox_commands: dict[Literal["read-only", "workspace-write"], Command] = Field(default_factory=dict)
    permission: Literal["reject", "allow"] | None = None
    remote_cwd: Text | None = None

    @property
    def remote(self) -> bool:
        """Whether the agent runs where neither our sandbox nor our files reach."""
        return self.remote_cwd is not None or PurePath(self.command[0]).name in _LAUNCHERS
