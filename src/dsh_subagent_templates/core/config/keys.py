"""What is said about a configuration key, once, on its model.

The JSON Schema, the keys that apply without a restart and the settings page's plain fields are derived from it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, GetJsonSchemaHandler

Kind = Literal["whole", "number", "text", "choice", "boolean", "group", "other"]


@dataclass(frozen=True, eq=False)
class About:
    """Goes in a field's `Annotated[...]`."""

    help: str
    label: str = ""
    """Gives a number, text, choice or boolean its field on the settings page, and a model of those its group.

    A key that has a hand-made control there, or is edited only as YAML, has none.
    """
    zh: tuple[str, str] = ("", "")
    """The label and the help in Chinese."""
    choices: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Each choice in English and in Chinese, where the page should not show the bare value."""
    live: bool = True
    """Whether an edit of this row key applies without restarting the row."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(schema), "description": self.help}


@dataclass(frozen=True)
class Key:
    name: str
    """As users write it."""
    about: About
    kind: Kind
    default: Any
    choices: tuple[str, ...] = ()
    members: tuple["Key", ...] = ()
    """The keys of a group."""


def keys_of(model: type[BaseModel]) -> tuple[Key, ...]:
    """A model's keys, in the order of their declaration."""
    keys = []
    for name, info in model.model_fields.items():
        about = next((item for item in info.metadata if isinstance(item, About)), About(""))
        types = list(_alternatives(info.annotation))
        kind = _kind(types)
        default = None if info.is_required() else info.get_default(call_default_factory=True)
        choices = get_args(types[0]) if kind == "choice" else ()
        members = keys_of(types[0]) if kind == "group" else ()
        keys.append(Key(info.alias or name, about, kind, default, choices, members))
    return tuple(keys)


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that a value may have, besides `None`."""
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for argument in get_args(annotation):
            yield from _alternatives(argument)
    elif annotation is not NoneType:
        yield annotation


def _kind(types: list[Any]) -> Kind:
    # A number may have words as alternatives, as `maxDepth` does. They are typed into the same field.
    if float in types:
        return "number"
    if int in types:
        return "whole"
    if types == [bool]:
        return "boolean"
    if types == [str]:
        return "text"
    if len(types) == 1 and get_origin(types[0]) is Literal:
        return "choice"
    if len(types) == 1 and isinstance(types[0], type) and issubclass(types[0], BaseModel):
        return "group"
    return "other"
