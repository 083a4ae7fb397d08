"""The kinds of value that keys take, and the model that all others extend."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from ..problems import Invalid


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise Invalid("boolean-for-number")
    return value


def _as_text(value: object) -> object:
    """YAML reads `DEBUG: 1` as a number, which can only have meant the text."""
    return str(value) if type(value) is int else value


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise Invalid("bad-variable")
    return name


Word = Annotated[str, BeforeValidator(_as_text)]
Command = Annotated[list[Word], Field(min_length=1)]
Variable = Annotated[str, AfterValidator(_variable)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Count = Annotated[int, Field(gt=0, lt=2**53), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]


class Model(BaseModel):
    """Frozen, closed to unknown keys, camelCase outside and snake_case in Python."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    def dump(self) -> dict[str, Any]:
        """The JSON form, in which absent keys stay absent."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
