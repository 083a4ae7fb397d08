"""Checks raw configuration and says, for every mistake, where it is and what to do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import ConfigError, Problem
from ..tool_names import RESERVED
from .equipment import equipment_problems
from .keys import About, Key, keys_of
from .models import AS_WRITTEN, Config, Template
from .problems import Invalid, Path, nearest, problem, under
from .schemas import schema_mistake

M = TypeVar("M", bound=BaseModel)

# For each of pydantic's error types, our code and the name of its limit in the error's context.
_CODES = {
    "missing": ("required", None),
    "string_too_short": ("blank", None),
    "string_too_long": ("long-text", "max_length"),
    "string_type": ("not-text", None),
    "list_type": ("not-list", None),
    "dict_type": ("not-mapping", None),
    "model_type": ("not-mapping", None),
    "int_parsing": ("not-whole", None),
    "int_type": ("not-whole", None),
    "int_from_float": ("not-whole", None),
    "float_parsing": ("not-number", None),
    "float_type": ("not-number", None),
    "finite_number": ("not-number", None),
    "bool_parsing": ("not-boolean", None),
    "bool_type": ("not-boolean", None),
    "greater_than": ("not-above", "gt"),
    "greater_than_equal": ("below", "ge"),
    "less_than": ("not-below", "lt"),
    "too_short": ("empty-list", None),
    "too_long": ("long-list", "max_length"),
}
_PATTERN_CODES = {"id": "bad-id", "toolName": "bad-tool-name"}


def parse(model: type[M], raw: object) -> M:
    """Validate data as users write it, or raise `ConfigError` with every problem."""
    try:
        return model.model_validate(raw, by_alias=True, by_name=False, context=AS_WRITTEN)
    except ValidationError as error:
        raise ConfigError(dict.fromkeys(_explain(model, detail) for detail in error.errors())) from None


def parse_template(raw: object) -> Template:
    """Validate one template on its own."""
    template = parse(Template, raw)
    if template.output_schema is not None and (mistake := schema_mistake(template.output_schema)):
        raise ConfigError([problem("bad-schema", ("outputSchema",), reason=mistake)])
    return template


def parse_config(raw: object) -> Config:
    """Validate the row's `config`. A key with no value counts as absent."""
    if raw is None:
        raw = {}
    if isinstance(raw, Mapping):
        keys = _keys_at(Config, ())
        raw = {key: value for key, value in raw.items() if value is not None or key not in keys}
    problems = list(_across_templates(raw))
    try:
        config = parse(Config, raw)
    except ConfigError as error:
        raise ConfigError([*error.problems, *problems]) from None
    if config.tool_name in RESERVED:
        problems.append(problem("taken-tool-name", ("toolName",)))
    for index, template in enumerate(config.templates or []):
        problems += under(("templates", index), equipment_problems(template, config, trusted=True))
    if problems:
        raise ConfigError(problems)
    return config


def _across_templates(raw: object) -> Iterator[Problem]:
    """Repeated ids and bad schemas. They are found in the raw data, since other mistakes may stop validation."""
    templates = raw.get("templates") if isinstance(raw, Mapping) else None
    first: dict[str, int] = {}
    for index, template in enumerate(templates if isinstance(templates, list) else []):
        if not isinstance(template, Mapping):
            continue
        if isinstance(id_ := template.get("id"), str) and first.setdefault(id_, index) != index:
            yield problem("repeated-id", ("templates", index, "id"), id=id_, other=first[id_])
        if isinstance(schema := template.get("outputSchema"), dict) and (mistake := schema_mistake(schema)):
            yield problem("bad-schema", ("templates", index, "outputSchema"), reason=mistake)


def _explain(model: type[BaseModel], detail: ErrorDetails) -> Problem:
    path, kind, context = detail["loc"], detail["type"], detail.get("ctx", {})
    if path[:1] == ("maxDepth",):
        return problem("bad-depth", path[:1])
    if kind == "extra_forbidden":
        return _unknown_key(path, _keys_at(model, path[:-1]))
    if kind == "string_pattern_mismatch" and path[-1] in _PATTERN_CODES:
        return problem(_PATTERN_CODES[str(path[-1])], path)
    if kind == "literal_error":
        return problem("not-a-choice", path, choices=context["expected"])
    if kind == "value_error":
        error = context["error"]
        return replace(error.problem, path=path) if isinstance(error, Invalid) else Problem(str(error), path=path)
    if kind in _CODES:
        code, limit = _CODES[kind]
        return problem(code, path, limit=f"{context[limit]:.16g}") if limit else problem(code, path)
    return Problem(detail["msg"].replace("Input should", "must"), path=path)


def _unknown_key(path: Path, known: list[str]) -> Problem:
    if path[-1] == "background":  # a key of the earlier plugin
        return problem("unknown-key.background", path)
    if path[-1] == "<<":
        return problem("unknown-key.merge", path)
    if close := nearest(str(path[-1]), known):
        return problem("unknown-key.typo", path, near=close[0])
    return problem("unknown-key", path, keys=", ".join(known))


def _keys_at(model: type[BaseModel], path: Path) -> list[str]:
    """The keys that the mapping at `path` may have."""
    key = Key("", About(""), "group", members=keys_of(model))
    for part in path:
        key = key.item or next((member for member in key.members if member.name == part), key)
    return [member.name for member in key.members]
