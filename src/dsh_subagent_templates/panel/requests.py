"""What the page and the slash command may ask."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ..core.config.models import Model
from ..core.errors import CallError

T = TypeVar("T")

# A template's id has no colon, so no word of the task can be taken for a name.
_COMMAND = re.compile(r"\s*(?P<template>[^\s:：]+)(?:[:：](?P<name>\S*))?\s+(?P<prompt>\S.*)", re.DOTALL)
_USAGE = "Write /subagent <template>[:<name>] <task>, such as: /subagent explorer Find the cache key"


class Start(Model):
    action: Literal["start"]
    session: str
    template: str
    name: str = ""
    prompt: str


class Send(Model):
    action: Literal["message"]
    child: str
    text: str


class Stop(Model):
    action: Literal["interrupt", "delete"]
    child: str


class ListTemplates(Model):
    action: Literal["templates"]
    session: str


class ListTools(Model):
    action: Literal["tools"]
    preset: str | None


class Check(Model):
    action: Literal["check"]
    config: dict[str, Any]


class WatchFamily(Model):
    topic: Literal["family"]
    session: str


class WatchSetup(Model):
    topic: Literal["setup"]
    project: str | None


Call = Start | Send | Stop | ListTemplates | ListTools | Check
Watch = WatchFamily | WatchSetup
CALL: TypeAdapter[Call] = TypeAdapter(Annotated[Call, Field(discriminator="action")])
WATCH: TypeAdapter[Watch] = TypeAdapter(Annotated[Watch, Field(discriminator="topic")])


def parse(shape: TypeAdapter[T], params: object) -> T:
    try:
        return shape.validate_python(params)
    except ValidationError as error:
        first = error.errors()[0]
        mistake = " ".join([*map(str, first["loc"]), first["msg"]])
        raise CallError(f"The page sent a request that is not understood ({mistake}). Reload it.") from None


def parse_command(session: str, text: str) -> Start:
    if not (match := _COMMAND.fullmatch(text)):
        raise CallError(_USAGE)
    return Start(action="start", session=session, **match.groupdict(""))
