"""The arguments of a tool, as a pydantic model declares them."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..core.errors import CallError

M = TypeVar("M", bound=BaseModel)


class _Untitled(GenerateJsonSchema):
    """Leaves out titles, which only repeat the name and are paid for in each request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Untitled)
    del schema["title"]
    return schema


def checked(model: type[M], arguments: object) -> M:
    try:
        # As JSON, so that a strict field takes a date or a tuple in the only form that a model can write.
        return model.model_validate_json(json.dumps(arguments))
    except ValidationError as error:
        found = [f"{'.'.join(map(str, it['loc'])) or 'arguments'}: {it['msg']}"[:300] for it in error.errors()[:8]]
        raise CallError(f"Wrong arguments, so nothing was done. {'; '.join(found)}.") from None
