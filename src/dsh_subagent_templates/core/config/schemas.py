"""Structured results: a template's `outputSchema`, and answers checked against it.

`jsonschema` is imported on use, because it would add a tenth of a second to every start.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

from .. import limits

_TOO_DEEP = f"it is nested more than {limits.ANSWER_DEPTH} levels deep"
_FENCED = re.compile(r"```(?:json)?\s*\n(.*)\n\s*```", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class SchemaResult:
    """What a schema says of a child's text. With no `mistake`, `json` is the answer as plain JSON."""

    json: str = ""
    mistake: str | None = None


def schema_mistake(schema: dict[str, Any]) -> str | None:
    """Why `schema` is not a valid JSON Schema. None if it is valid."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema", ""), str):
        return "`$schema` must be text"
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message[:200]}"
    return None


def dangling_reference(schema: dict[str, Any]) -> str | None:
    """A `$ref` of a valid schema that leads nowhere. Nothing is fetched, so a `$ref` to another document counts."""
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing import Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    root = specification_with(schema.get("$schema", ""), default=DRAFT202012).create_resource(schema)
    pending: list[tuple[Resource[Any], Any]] = [(root, REGISTRY.resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
        try:
            if isinstance(reference, str):
                resolver.lookup(reference)
            pending += [(inner, resolver.in_subresource(inner)) for inner in resource.subresources()]
        except (Unresolvable, ValueError, TypeError):
            return reference
    return None


def looks_like_json(text: str) -> bool:
    """Whether the text is meant as a structured answer, valid or not."""
    return text.lstrip().startswith(("{", "[", "```"))


def read_answer(text: str, schema: dict[str, Any]) -> SchemaResult:
    """Parse and validate an answer, bare or in one code fence."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    fenced = _FENCED.fullmatch(text.strip())
    try:
        value = json.loads(fenced[1] if fenced else text, parse_constant=_refuse, parse_float=_finite)
        plain = json.dumps(value, ensure_ascii=False)
        plain.encode()  # an escape can spell half a surrogate pair
    except ValueError as error:
        return SchemaResult(mistake=f"it is not JSON ({error})")
    except RecursionError:
        return SchemaResult(mistake=_TOO_DEEP)
    if _is_too_deep(value):
        return SchemaResult(mistake=_TOO_DEEP)
    # An empty registry keeps a `$ref` in an untrusted schema from being fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        worst = best_match(validator.iter_errors(value))
    except Exception as error:  # a schema can be valid and still break the validator in many ways
        return SchemaResult(mistake=f"the schema cannot be applied ({str(error)[:200]!a})")
    return SchemaResult(mistake=f"at {worst.json_path}, {worst.message[:300]}") if worst else SchemaResult(plain)


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.ANSWER_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)]
    return True


def _refuse(literal: str) -> NoReturn:
    raise ValueError(f"{literal} is not a JSON number")


def _finite(literal: str) -> float:
    number = float(literal)
    return _refuse(literal) if abs(number) == float("inf") else number
