"""What the page and the slash command may ask."""

import contextlib
import json
import re
from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ..core.config.models import Model
from ..core.errors import CallError
from .review.shapes import Doubt, MergeAnswer, Refused, Review, Work
from .settings.wire import SETTINGS_ANSWERS, SettingsAction, Setup
from .shapes import Details, Family, TemplateChoice

T = TypeVar("T")
Snapshot = Annotated[str, Field(min_length=1)]
"""Of the work that the person saw."""

# A template's id has no colon, so no word of the task can be taken for a name.
_COMMAND = re.compile(
    r'\s*(?P<template>[^\s:：]+)(?:[:：](?P<name>"(?:[^"\\\n]|\\.)*"|\S*))?\s+(?P<prompt>\S.*)', re.DOTALL
)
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


class AnswerQuestion(Model):
    action: Literal["answer"]
    child: str
    question: str
    chosen: list[str]
    text: str


class InterruptChild(Model):
    action: Literal["interrupt"]
    child: str


class DeleteChild(Model):
    action: Literal["delete"]
    child: str


class ShowDetails(Model):
    action: Literal["details"]
    child: str


class ShowChanges(Model):
    action: Literal["changes"]
    child: str


class MergeChild(Model):
    action: Literal["merge"]
    child: str
    snapshot: Snapshot
    despite: Doubt | None = None


class MergeAll(Model):
    action: Literal["merge-all"]
    snapshots: dict[str, Snapshot]
    """By child."""


class DiscardChanges(Model):
    action: Literal["discard"]
    child: str
    snapshot: Snapshot


class UndoAction(Model):
    action: Literal["undo"]
    child: str
    id: str


class HandBack(Model):
    action: Literal["hand-back"]
    child: str


class ReadLongText(Model):
    action: Literal["long-text"]
    file: str


class StopAll(Model):
    action: Literal["stop-all"]
    session: str


class ContinueAll(Model):
    action: Literal["continue-all"]
    session: str


class FindChildren(Model):
    action: Literal["search"]
    session: str
    text: str


class ListTemplates(Model):
    action: Literal["templates"]
    session: str


class ListTools(Model):
    action: Literal["tools"]
    preset: str | None


class WatchFamily(Model):
    topic: Literal["family"]
    session: str


class WatchWork(Model):
    topic: Literal["work"]
    folder: str


class WatchSetup(Model):
    topic: Literal["setup"]
    project: str | None


ChildAction = MessageChild | AnswerQuestion | InterruptChild | DeleteChild | HandBack
WorkAction = ShowChanges | MergeChild | DiscardChanges | UndoAction
Action = (
    StartChild
    | ChildAction
    | ShowDetails
    | WorkAction
    | MergeAll
    | ReadLongText
    | StopAll
    | ContinueAll
    | FindChildren
    | ListTemplates
    | ListTools
    | SettingsAction
)
Subscription = WatchFamily | WatchWork | WatchSetup
CALL: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])
WATCH: TypeAdapter[Subscription] = TypeAdapter(Annotated[Subscription, Field(discriminator="topic")])
ANSWERS: dict[type[Model], object] = {
    ShowDetails: Details,
    ShowChanges: Review,
    MergeChild: MergeAnswer,
    MergeAll: list[Refused],
    FindChildren: list[str],
    ReadLongText: str,
    ListTemplates: list[TemplateChoice],
    ListTools: list[str],
    **SETTINGS_ANSWERS,
    WatchFamily: Family,
    WatchWork: Work,
    WatchSetup: Setup,
}
"""What the page gets for each request. The others get null."""


def parse(shape: TypeAdapter[T], params: object) -> T:
    try:
        return shape.validate_python(params)
    except ValidationError as error:
        first = error.errors()[0]
        mistake = " ".join([*map(str, first["loc"]), first["msg"]])
        raise CallError(
            f"The page sent a request that is not understood ({mistake}). Reload it.", code="outdated"
        ) from None


def parse_command(session: str, text: str) -> StartChild:
    if not (match := _COMMAND.fullmatch(text)):
        raise CallError(_USAGE, code="usage")
    name = match["name"] or ""
    if name.startswith('"'):  # so that it can have spaces
        with contextlib.suppress(ValueError):
            name = json.loads(name, strict=False)
    return StartChild(action="start", session=session, template=match["template"], name=name, prompt=match["prompt"])
