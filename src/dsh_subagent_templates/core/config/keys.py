"""What is said about a configuration key, once, on its model.

The JSON Schema, the keys that apply without a restart and the settings page's forms are derived from it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, GetJsonSchemaHandler

Kind = Literal["whole", "number", "text", "choice", "boolean", "group", "list", "map", "json"]
RowPart = Literal["templates", "files", "models", "connections", "limits"]
TemplatePart = Literal["main", "route", "rights", "budget", "equipment", "checks"]
Part = Literal[RowPart, TemplatePart, "more"]
Look = Literal["plain", "lines", "command"]
Source = Literal["providers", "models", "efforts", "presets", "tools", "pools", "backends", "mcpServers", "templates"]


@dataclass(frozen=True, eq=False)
class About:
    """Goes in a field's `Annotated[...]`. The key's type decides its control on the settings page."""

    help: str
    label: str = ""
    zh: tuple[str, str] = ("", "")
    """The label and the help in Chinese."""
    choices: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Each choice in English and in Chinese, where the page should not show the bare value. `""` is no value."""
    live: bool = True
    """Whether an edit of this row key applies without restarting the row."""
    part: Part = "more"
    """Where the page shows a key of the row or of a template. `more` is folded away."""
    rare: bool = False
    """Folds away a key that lies deeper."""
    look: Look = "plain"
    source: Source | None = None
    """The kind of thing that the key's value names, so that the page can offer choices and follow a renaming."""
    empty: tuple[str, str] | None = None
    """What an empty list means, in English and in Chinese, if that differs from an absent list."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(schema), "description": self.help} if self.help else handler(schema)


@dataclass(frozen=True)
class Key:
    name: str
    """The key as users write it."""
    about: About
    kind: Kind
    default: Any = None
    required: bool = False
    choices: tuple[str, ...] = ()
    members: tuple["Key", ...] = ()
    """The keys of a group."""
    item: "Key | None" = None
    """What a list or a map holds, as a key with no name."""


@cache
def keys_of(model: type[BaseModel]) -> tuple[Key, ...]:
    """A model's keys, in the order of their declaration."""
    return tuple(
        _key(
            info.alias or name,
            next((item for item in info.metadata if isinstance(item, About)), About("")),
            info.annotation,
            default=None if info.is_required() else info.get_default(call_default_factory=True),
            required=info.is_required(),
        )
        for name, info in model.model_fields.items()
    )


def _key(name: str, about: About, annotation: Any, *, default: Any = None, required: bool = False) -> Key:
    types = list(_alternatives(annotation))
    kind = _kind(types)
    choices = get_args(types[0]) if kind == "choice" else ()
    if kind == "map" and get_origin(names := get_args(types[0])[0]) is Literal:
        choices = get_args(names)
    members = keys_of(types[0]) if kind == "group" else ()
    item = None
    if kind in ("list", "map"):
        inherited = About("", choices=about.choices, look=about.look, source=about.source)
        item = _key("", inherited, get_args(types[0])[-1], required=True)
    return Key(name, about, kind, default, required, choices, members, item)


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
    only = types[0] if len(types) == 1 else None
    if only is bool:
        return "boolean"
    if only is str:
        return "text"
    if get_origin(only) is Literal:
        return "choice"
    if get_origin(only) is list:
        return "list"
    if get_origin(only) is dict and get_args(only)[1] is not Any:
        return "map"
    return "group" if isinstance(only, type) and issubclass(only, BaseModel) else "json"
