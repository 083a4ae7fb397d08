"""The keys of a project's `.dsh/subagents.yaml`."""

from typing import Annotated

from pydantic import ValidationError, ValidationInfo, field_validator

from ..keys import About
from .base import Command, Model, Seconds, Text, Variable, Word
from .template import Budget, Template, TreeBudget

PROJECT_FILE = ".dsh/subagents.yaml"
COMMAND_KEYS = ("verify", "setup", "env", "protect", "verify_seconds")
"""The keys that an isolated template takes from the project, if it has none of its own."""


class ProjectConfig(Model):
    """What a project sets for all its subagents."""

    verify: Annotated[
        Command | None, About("A program and its arguments. It must pass before an isolated task counts as completed.")
    ] = None
    setup: Annotated[
        Command | None, About("A program and its arguments. It runs in each new checkout, and before each check.")
    ] = None
    env: Annotated[
        dict[Variable, Word] | None, About("Variables for an isolated child's commands, `setup` and `verify`.")
    ] = None
    protect: Annotated[list[Text] | None, About("The files that judge the work, as `.gitignore` patterns.")] = None
    verify_seconds: Annotated[Seconds | None, About("How long `verify` or `setup` may run.")] = None
    hide: Annotated[list[Text] | None, About("Files and folders that no child, check or server can read.")] = None
    budget: Annotated[Budget | None, About("The most that any task may spend. A lower budget still holds.")] = None
    tree_budget: Annotated[
        TreeBudget | None, About("The most that all subagents below a session may spend. A lower budget still holds.")
    ] = None

    @field_validator("verify", "setup", "env", "hide")
    @classmethod
    def _suits_a_template(cls, value: object, info: ValidationInfo) -> object:
        """The value ends up in templates, so their rules apply to it."""
        fields = {"id": "any", "name": "any", "description": "any", "inherit_route": True, str(info.field_name): value}
        try:
            Template.model_validate(fields, context=info.context)
        except ValidationError as error:
            first = error.errors()[0]
            raise first.get("ctx", {}).get("error", ValueError("holds a character that no variable can")) from None
        return value
