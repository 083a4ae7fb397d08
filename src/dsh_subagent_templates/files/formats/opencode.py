"""OpenCode's agent files, in both dialects: `tools` and `permission` maps, or a `permissions` list."""

from . import opencode_rules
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
    "tools",
    "permission",
    "permissions",
)
_IGNORED = ("temperature", "top_p", "hidden", "color", "options", "request", "textVerbosity")


def read(draft: Draft) -> None:
    if _is_no_subagent(draft):
        return
    strays = [key for key, value in draft.fields.items() if key not in _KEYS and opencode_rules.is_rule(key, value)]
    for key in strays:
        draft.refuse(key, "restricts nothing here: indent it below `permission` or `tools`")
    draft.report_unused_keys((*_KEYS, *strays), _IGNORED)
    draft.identify(_name_from_path(draft), draft.document.body or _prompt(draft))
    model, _, variant = (draft.text("model") or "").partition("#")
    effort_key = next((key for key in ("reasoningEffort", "variant") if draft.fields.get(key)), None)
    draft.route(model, effort_key or "model", draft.text(effort_key) if effort_key else variant)
    draft.limit_steps("steps")
    draft.limit_steps("maxSteps")
    opencode_rules.apply(draft)


def _is_no_subagent(draft: Draft) -> bool:
    settings = draft.fields.keys() - {"description"}
    if draft.choice("mode", ("subagent", "all", "primary")) == "primary":
        draft.skip("warning", "mode", "a `primary` agent is not a subagent: use `all` to delegate to it too")
    elif off := [key for key in ("disable", "disabled") if draft.flag(key)]:
        draft.skip("info", off[0], "not loaded, because it is turned off")
    elif settings and settings.isdisjoint((*_KEYS, *_IGNORED)):
        message = "not an agent: its keys are not those of OpenCode. If it is one, add `mode: subagent`"
        draft.skip("warning", (), message)
    else:
        return False
    return True


def _name_from_path(draft: Draft) -> str:
    """OpenCode calls `agents/team/reviewer.md` `team/reviewer`."""
    folders = draft.path.parent.parts
    roots = [index for index, folder in enumerate(folders) if folder in ("agent", "agents")]
    return "/".join([*(folders[roots[-1] + 1 :] if roots else ()), draft.path.stem])


def _prompt(draft: Draft) -> str | None:
    key = "system" if "system" in draft.fields else "prompt"
    prompt = draft.text(key)
    if prompt and "{file:" in prompt:
        draft.refuse(key, "cannot include another file: put that text below the front matter")
    return prompt
