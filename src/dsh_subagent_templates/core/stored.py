"""Forms that are kept on disk. A later release must read them, so reading checks as little as it can."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, TypeAdapter

from .config.models import Model

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class Stored(Model):
    """Ignores the keys that it does not know."""

    model_config = ConfigDict(extra="ignore")


def to_json(value: object) -> str:
    """The stored form of a dataclass, which leaves out defaults."""
    return _adapter(type(value)).dump_json(value, exclude_defaults=True).decode()


def from_json(kind: type[T], text: str | None) -> T:
    """With no text, all fields have their defaults."""
    return cast(T, _adapter(kind).validate_json(text or "{}"))


def unchecked(model: type[M]) -> PlainValidator:
    """For a piece of configuration inside a stored form: it was valid when stored, and rules may tighten."""
    return PlainValidator(lambda value: _restore(model, value))


AS_JSON = PlainSerializer(lambda value: value.dump())
"""The way back for a field that is read with `unchecked`."""


def _restore(model: type[M], value: Any) -> M:
    if not isinstance(value, Mapping):
        return value  # type: ignore[no-any-return]
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if key := next((key for key in (field.alias, name) if key in value), None):
            kinds = (field.annotation, *get_args(field.annotation))
            inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
            fields[name] = _restore(inner, value[key]) if inner else value[key]
    return model.model_construct(**fields)
