"""The options of the built-in types, as written under `backends`."""

from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field

from ..core.config.models import Command, Model, Text, Variable, Word

_LAUNCHERS = ("ssh", "docker", "podman", "kubectl")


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
