"""Structured results: a template's `outputSchema`, and answers checked against it.

`jsonschema` is imported on use, because it would add a tenth of a second to every start.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

_FENCED = re.compile(r"```(?:json)?\s*\n(.*)\n\s*```", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """A child's text read as JSON. `value` counts only when there is no `mistake`."""

    value: Any = None
    mistake: str | None = None


def schema_mistake(schema: dict[str, Any]) -> str | None:
    """Why `schema` is not a JSON Schema, if it is not."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema", ""), str):
        return "`$schema` must be text"
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message[:200]}"
    return None


def read_answer(text: str, schema: dict[str, Any]) -> Answer:
    """Parse and validate an answer, bare or in one code fence."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    fenced = _FENCED.fullmatch(text.strip())
    try:
        value = json.loads(fenced[1] if fenced else text, parse_constant=_refuse, parse_float=_finite)
        json.dumps(value, ensure_ascii=False).encode()  # an escape can spell half a surrogate pair
    except (ValueError, RecursionError) as error:
        return Answer(mistake=f"it is not JSON ({error})")
    # An empty registry keeps a `$ref` in an untrusted schema from being fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        worst = best_match(validator.iter_errors(value))
    except Exception as error:  # a schema can be valid and still break the validator in many ways
        return Answer(mistake=f"the schema cannot be applied ({str(error)[:200]!a})")
    return Answer(mistake=f"at {worst.json_path}, {worst.message[:300]}") if worst else Answer(value)


def _refuse(literal: str) -> NoReturn:
    raise ValueError(f"{literal} is not a JSON number")


def _finite(literal: str) -> float:
    number = float(literal)
    return _refuse(literal) if abs(number) == float("inf") else number
