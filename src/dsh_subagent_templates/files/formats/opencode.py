"""OpenCode's agents, in both dialects: `tools` and `permission` maps, or a `permissions` list.

An agent may have several definitions. For each key, the last definition with that key decides.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ...core import limits
from ..syntax.document import Unreadable, decode
from . import guards, opencode_filter, opencode_reading, opencode_rules
from .definition import Definition, Include
from .draft import Draft

_KEYS = (
    "name",
    "description",
    "mode",
    "model",
    "variant",
    "reasoningEffort",
    "prompt",
    "system",
    "steps",
    "maxSteps",
    "disable",
    "disabled",
    *opencode_rules.KEYS,
)
_IGNORED = ("temperature", "top_p", "hidden", "color", "options", "request", "textVerbosity")
_INCLUDED = re.compile(r"\{file:([^{}]++)\}")


@dataclass(frozen=True)
class _BuiltIn:
    """What OpenCode already says about an agent of this name. An agent without a description is `primary`."""

    description: str | None = None
    denied: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()


_BUILT_IN = {
    "general": _BuiltIn("Researches a question or carries out a task of several steps.", ("todowrite",)),
    "explore": _BuiltIn(
        "Finds files and answers questions about a codebase.",
        ("*",),
        ("read", "glob", "list", "grep", "bash", "webfetch", "websearch"),
    ),
    "build": _BuiltIn(allowed=("question",)),
    "plan": _BuiltIn(denied=("edit",), allowed=("question",)),
    **dict.fromkeys(("compaction", "title", "summary"), _BuiltIn(denied=("*",))),
}


def name_of(definition: Definition) -> str:
    name = definition.at[-1] if definition.at else definition.fields.get("name")
    return name.strip() if isinstance(name, str) and name.strip() else name_from_path(PurePath(definition.file))


def name_from_path(path: PurePath) -> str:
    """OpenCode calls `agents/team/reviewer.md` `team/reviewer`."""
    folders = path.parent.parts
    roots = [index for index, folder in enumerate(folders) if folder in ("agent", "agents")]
    return "/".join([*(folders[roots[-1] + 1 :] if roots else ()), path.stem])


def read(draft: Draft, definitions: Sequence[Definition] = (), include: Include | None = None) -> None:
    """Reads an agent from all its `definitions`, weakest first, or from the draft's own if none is given."""
    ruling = [settings for settings in draft.settings if settings.fields.keys() & set(opencode_rules.KEYS)]
    draft.trusted = all(definition.trusted for definition in (draft.definition, *definitions, *ruling))
    parts = [draft.beside(definition) for definition in definitions] or [draft]
    name = name_of(draft.definition)
    built_in = _BUILT_IN.get(name)
    if _is_no_subagent(draft, parts, built_in):
        return
    for part in parts:
        _report_keys(part)
        if part.file != draft.file:
            draft.say("info", (), f"merged with the definition in {part.file}")
    description = _last(parts, "description").text("description") or (built_in.description if built_in else None)
    draft.identify(name, _persona(parts, include), id_=name, description=description)
    _route(parts)
    for key in ("steps", "maxSteps"):
        _last(parts, "steps", "maxSteps").limit_steps(key)
    own = built_in or _BuiltIn()
    defaults = opencode_rules.built_in(draft, ("question", *own.denied), own.allowed)
    rules = opencode_rules.in_force(defaults, [draft.beside(it) for it in ruling], parts)
    opencode_filter.apply(draft, opencode_reading.hide(draft, rules))
    servers = (item for settings in draft.settings for item in settings.table("mcp").fields.items())
    switches = {name: it["enabled"] for name, it in servers if isinstance(it, dict) and "enabled" in it}
    guards.deny_servers(draft, [name for name, enabled in switches.items() if enabled is False])


def _last(parts: Sequence[Draft], *keys: str) -> Draft:
    return next((part for part in reversed(parts) if part.fields.keys() & set(keys)), parts[-1])


def _is_no_subagent(draft: Draft, parts: Sequence[Draft], built_in: _BuiltIn | None) -> bool:
    keys = {key for part in parts for key in part.fields}
    in_settings = bool(draft.definition.at)
    mode = _last(parts, "mode").choice("mode", ("subagent", "all", "primary"))
    if mode == "primary" or ("mode" not in keys and built_in and not built_in.description):
        message = "a `primary` agent is not a subagent: use `mode: all` to delegate to it too"
        _last(parts, "mode").skip("info" if in_settings else "warning", "mode", message)
    elif off := [key for key in ("disable", "disabled") if _last(parts, key).flag(key)]:
        _last(parts, off[0]).skip("info", off[0], "not loaded, because it is turned off")
    elif in_settings and not built_in and "description" not in keys:
        draft.skip("warning", (), "not loaded: add a `description`, unless this adjusts a plugin's agent")
    elif not built_in and (others := keys - {"description"}) and others.isdisjoint((*_KEYS, *_IGNORED)):
        message = "not an agent: its keys are not those of OpenCode. If it is one, add `mode: subagent`"
        draft.skip("warning", (), message)
    else:
        return False
    return True


def _report_keys(part: Draft) -> None:
    strays = [key for key, value in part.fields.items() if key not in _KEYS and opencode_rules.is_rule(key, value)]
    for key in strays:
        part.refuse(key, "restricts nothing here: indent it below `permission` or `tools`")
    part.report_unused_keys((*_KEYS, *strays), _IGNORED)


def _route(parts: Sequence[Draft]) -> None:
    model, _, variant = (_last(parts, "model").text("model") or "").partition("#")
    _last(parts, "model").take_effort("model", variant)
    for key in ("variant", "reasoningEffort"):
        _last(parts, key).take_effort(key)
    _last(parts, "model").take_model(model)


def _persona(parts: Sequence[Draft], include: Include | None) -> str | None:
    for part in reversed(parts):
        key = "system" if "system" in part.fields else "prompt"
        if part.document.body:
            return part.document.body
        if prompt := part.text(key):
            return _with_files(part, key, prompt, include) if "{file:" in prompt else prompt
    return None


def _with_files(part: Draft, key: str, prompt: str, include: Include | None) -> str:
    """Fills in each `{file:...}`, which OpenCode does only in its settings files."""
    if include is None or not part.definition.at:
        part.refuse(key, "cannot include another file: put that text below the front matter")
        return prompt
    pieces = _INCLUDED.split(prompt)
    size = len(prompt)
    for index in range(1, len(pieces), 2):
        try:
            pieces[index] = decode(include(part.definition, pieces[index])[1]).strip()
        except Unreadable as error:
            part.refuse(key, f"`{pieces[index]}` {error}")
            break
        if (size := size + len(pieces[index])) > limits.TEMPLATE_FILE_BYTES:
            part.refuse(key, f"is over {limits.TEMPLATE_FILE_BYTES >> 20} MiB with the files that it names: shorten it")
            break
    return "".join(pieces)
