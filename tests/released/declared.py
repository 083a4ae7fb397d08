"""The facts that need no DSH: Python names, the command line and configuration keys."""

import dataclasses
import dis
import inspect
import json
from enum import EnumType
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from pydantic import BaseModel

import dsh_subagent_templates as package
from dsh_subagent_templates.cli import app
from dsh_subagent_templates.core.errors import Problem

MODULES = ("", ".backends", ".testing", ".testing.conformance")
# Users get these from the package, and never make one.
HANDLES = ("Subagent", "BlockingSubagent", "Answer.usage")
PROTOCOLS = ("__enter__", "__exit__", "__aenter__", "__aexit__", "__aiter__", "__iter__", "__await__", "__call__")
LIMITS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)


def python_facts():
    public = {"ConfigError.problems": Problem, "Answer.usage": type(package.Answer(outcome="completed").usage)}
    for suffix in MODULES:
        module = import_module(package.__name__ + suffix)
        public |= {f"{suffix}.{name}".lstrip("."): getattr(module, name) for name in module.__all__}
    return {fact: value for name, item in public.items() for fact, value in item_facts(name, item, public)}


def item_facts(name, item, public):
    yield name, "present"
    if get_origin(item) is Literal:
        yield f"{name} offers", list(get_args(item))
    elif inspect.isclass(item):
        yield from _class(name, item, public)
    elif inspect.isfunction(item):
        yield from _function(name, item)


def _class(name, cls, public):
    bases = [base for base in cls.__mro__[1:-1] if base in public.values() or base.__module__ == "builtins"]
    yield f"{name} as base offers", [base.__name__ for base in bases]
    yield f"{name} subclass requires", sorted(getattr(cls, "__abstractmethods__", ()))
    if issubclass(cls, BaseModel) and name not in HANDLES:
        fields = cls.model_fields
        yield f"{name}() requires", [key for key, field in fields.items() if field.is_required()]
        yield from ((f"{name}({key}) default", _shown(f.default)) for key, f in fields.items() if not f.is_required())
    elif inspect.isfunction(cls.__init__) and _is_ours(cls.__init__, cls) and name not in HANDLES:
        yield from _function(name, cls.__init__)
    for member in sorted(_members(cls)):
        yield f"{name}.{member}", "present"
        if inspect.isroutine(value := getattr(cls, member, None)):
            yield from _function(f"{name}.{member}", value)


def _is_ours(function, cls):
    return dataclasses.is_dataclass(cls) or function.__module__.startswith(cls.__module__.partition(".")[0])


def _members(cls):
    """Methods, properties, fields and what `__init__` sets count alike, so one may become another."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] == cls.__module__.partition(".")[0]:
            names |= {*vars(base), *inspect.get_annotations(base)}
            if inspect.isfunction(init := vars(base).get("__init__")):
                names |= {op.argval for op in dis.get_instructions(init) if op.opname == "STORE_ATTR"}
    return {name for name in names if name in PROTOCOLS or not name.startswith(("_", "model_"))}


def _function(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and not p.name.startswith("_")]
    yield f"{name}() is awaited", inspect.iscoroutinefunction(function)
    yield f"{name}() requires", [p.name for p in named if p.default is p.empty]
    yield (
        f"{name}() offers",
        [
            *(f"{p.name}=" for p in named if p.kind is not p.POSITIONAL_ONLY),
            *(f"{p.name} at {index}" for index, p in enumerate(named) if p.kind is not p.KEYWORD_ONLY),
            *(p.kind.description for p in parameters if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)),
        ],
    )
    yield from ((f"{name}({p.name}) default", _shown(p.default)) for p in named if p.default is not p.empty)


def _shown(default):
    """An object's `repr` may hold an address, or fields that are added later."""
    plain = default is None or isinstance(default, str | int | float | tuple | list | dict)
    return repr(default) if plain else "an object"


def command_facts():
    root = typer.main.get_command(app)
    facts = {}
    for name, command in {"dsh-subagents": root, **root.commands}.items():
        positions = iter(range(len(command.params)))
        labels = [p.opts if p.param_type_name == "option" else [f"#{next(positions)}"] for p in command.params]
        facts[f"{name} requires"] = [names[0] for names, p in zip(labels, command.params, strict=True) if p.required]
        for names, parameter in zip(labels, command.params, strict=True):
            for label in names:
                facts[f"{name} {label} values"] = 0 if getattr(parameter, "is_flag", False) else parameter.nargs
                if not parameter.required:
                    facts[f"{name} {label} default"] = _shown(parameter.default)
                if isinstance(choices := parameter.type_descriptor.annotation, EnumType):
                    facts[f"{name} {label} offers"] = [choice.value for choice in choices]
    return facts


def config_facts():
    """From the published schema, which another test holds to the models."""
    schema = json.loads((Path(package.__file__).parents[2] / "schema/config.schema.json").read_text("utf-8"))
    return dict(schema_facts("config", {**schema, "type": "object", "items": None}, schema["$defs"]))


def schema_facts(name, schema, definitions):
    if "default" in schema:
        yield f"{name} default", schema["default"]
    forms = list(_forms(schema, definitions))
    yield f"{name} offers", [choice for form in forms for choice in _choices(form)]
    yield f"{name} limits", {key: form[key] for form in forms for key in (*LIMITS, "pattern") if key in form}
    for form in forms:
        if "properties" in form:
            yield f"{name} requires", form.get("required", [])
        for key, inner in form.get("properties", {}).items():
            yield from schema_facts(f"{name}.{key}", inner, definitions)
        for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(form.get(keyword), dict):
                yield from schema_facts(name + suffix, form[keyword], definitions)


def _forms(schema, definitions):
    if "$ref" in schema:
        yield from _forms(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif "anyOf" in schema and "type" not in schema:
        for form in schema["anyOf"]:
            yield from _forms(form, definitions)
    else:
        yield schema


def _choices(form):
    if "enum" in form or "const" in form:
        return [repr(value) for value in form.get("enum", [form.get("const")])]
    return form["type"] if isinstance(form.get("type"), list) else [form.get("type", "anything")]
