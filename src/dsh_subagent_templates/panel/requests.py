"""What the page and the slash command may ask."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ..core.config.models import Model
from ..core.errors import CallError
from .shapes import Family, Setup, ShownProblem, TemplateChoice

T = TypeVar("T")

# A template's id has no colon, so no word of the task can be taken for a name.
_COMMAND = re.compile(r"\s*(?P<template>[^\s:：]+)(?:[:：](?P<name>\S*))?\s+(?P<prompt>\S.*)", re.DOTALL)
_USAGE = "Write /subagent <template>[:<name>] <task>, such as: /subagent explorer Find the cache key"


class StartChild(Model):
    action: Literal["start"]
    session: str
    template: str
    name: str = ""
    prompt: str


class MessageChild(Model):
    action: Literal["message"]
    child: str
    text: str


class InterruptChild(Model):
    action: Literal["interrupt"]
    child: str


class DeleteChild(Model):
    action: Literal["delete"]
    child: str


class StopAll(Model):
    action: Literal["stop-all"]
    session: str


class ListTemplates(Model):
    action: Literal["templates"]
    session: str


class ListTools(Model):
    action: Literal["tools"]
    preset: str | None


class CheckDraft(Model):
    action: Literal["check"]
    config: dict[str, Any]


class WatchFamily(Model):
    topic: Literal["family"]
    session: str


class WatchSetup(Model):
    topic: Literal["setup"]
    project: str | None


Action = StartChild | MessageChild | InterruptChild | DeleteChild | StopAll | ListTemplates | ListTools | CheckDraft
Subscription = WatchFamily | WatchSetup
CALL: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])
WATCH: TypeAdapter[Subscription] = TypeAdapter(Annotated[Subscription, Field(discriminator="topic")])
ANSWERS: dict[type[Model], object] = {
    ListTemplates: list[TemplateChoice],
    ListTools: list[str],
    CheckDraft: list[ShownProblem],
    WatchFamily: Family,
    WatchSetup: Setup,
}
"""What the page gets for each request. The others get null."""


def parse(shape: TypeAdapter[T], params: object) -> T:
    try:
        return shape.validate_python(params)
    except ValidationError as error:
        first = error.errors()[0]
        mistake = " ".join([*map(str, first["loc"]), first["msg"]])
        raise CallError(f"The page sent a request that is not understood ({mistake}). Reload it.") from None


def parse_command(session: str, text: str) -> StartChild:
    if not (match := _COMMAND.fullmatch(text)):
        raise CallError(_USAGE)
    return StartChild(action="start", session=session, **match.groupdict(""))
