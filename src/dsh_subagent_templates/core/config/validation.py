"""Checks raw configuration and says, for every mistake, where it is and what to do."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import ConfigError, Problem
from ..tool_names import RESERVED
from .models import AS_WRITTEN, Config, Template
from .schemas import schema_mistake

M = TypeVar("M", bound=BaseModel)
Path = tuple[str | int, ...]

_ADVICE = {
    "missing": "is required: add it",
    "string_too_short": "is blank: give it a value",
    "string_type": "must be text: give it a value, in quotes if it looks like a number, a date or true/false",
    "list_type": "must be a list, such as [a, b]",
    "dict_type": "must be a mapping of keys to values",
    "model_type": "must be a mapping of keys to values",
    "int_parsing": "must be a whole number, in plain digits",
    "int_type": "must be a whole number, in plain digits",
    "int_from_float": "must be a whole number, in plain digits",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be {ge} or more",
    "literal_error": "must be {expected}",
    "too_short": "is empty: add an entry",
    "too_long": "has more than the limit of {max_length} entries: remove some",
    "value_error": "{error}",
}
_ADVICE_BY_KEY = {
    "id": "must be lowercase letters, digits and hyphens, such as `code-reviewer`",
    "toolName": "must be letters, digits, `_` or `-`, such as `subagent`",
    "maxDepth": "must be a whole number from 0, or `provider-managed`",
}
_RETIRED = {"background": "the caller chooses with `run_in_background`, so remove it"}


def nearest(word: str, choices: Collection[str], count: int = 1) -> list[str]:
    """The choices that `word` may be a typo of, best first."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[match] for match in difflib.get_close_matches(word[:300].casefold(), folded, count, 0.5)]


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
        raise ConfigError([Problem(mistake, path=("outputSchema",))])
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
        problems.append(Problem("is the name of another tool: choose a different one", path=("toolName",)))
    if problems:
        raise ConfigError(problems)
    return config


def _across_templates(raw: object) -> Iterator[Problem]:
    """Reads the raw data, so that these are listed even when other mistakes stop validation."""
    templates = raw.get("templates") if isinstance(raw, Mapping) else None
    first: dict[str, int] = {}
    for index, template in enumerate(templates if isinstance(templates, list) else []):
        if not isinstance(template, Mapping):
            continue
        if isinstance(id_ := template.get("id"), str) and first.setdefault(id_, index) != index:
            message = f"`{id_}` is also the id of templates[{first[id_]}]: rename one"
            yield Problem(message, path=("templates", index, "id"))
        if isinstance(schema := template.get("outputSchema"), dict) and (mistake := schema_mistake(schema)):
            yield Problem(mistake, path=("templates", index, "outputSchema"))


def _explain(model: type[BaseModel], detail: ErrorDetails) -> Problem:
    path, kind = detail["loc"], detail["type"]
    if path[:1] == ("maxDepth",):
        return Problem(_ADVICE_BY_KEY["maxDepth"], path=path[:1])
    if kind == "extra_forbidden":
        return Problem(f"unknown key: {_remedy(str(path[-1]), _keys_at(model, path[:-1]))}", path=path)
    if kind == "string_pattern_mismatch" and path[-1] in _ADVICE_BY_KEY:
        return Problem(_ADVICE_BY_KEY[str(path[-1])], path=path)
    if kind in _ADVICE:
        return Problem(_ADVICE[kind].format_map(detail.get("ctx", {})), path=path)
    return Problem(detail["msg"].replace("Input should", "must"), path=path)


def _remedy(key: str, known: list[str]) -> str:
    if key in _RETIRED:
        return _RETIRED[key]
    if close := nearest(key, known):
        return f"did you mean `{close[0]}`?"
    return f"remove it; the keys here are {', '.join(known)}"


def _keys_at(model: type[BaseModel], path: Path) -> list[str]:
    for part in path:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if isinstance(part, str) and part in fields:
            model = next(_models_in(fields[part].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
