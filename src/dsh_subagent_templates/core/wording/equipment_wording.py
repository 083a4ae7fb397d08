"""What models read about skills, notes and servers."""

import json
from collections.abc import Collection, Sequence

from .. import limits, tool_names
from ..children.equipment import Skill
from ..config.problems import nearest

MEMORY_TOOL = (
    "Change your lasting notes: `add` appends a note, `remove` takes out that exact text, and both together "
    "replace it. With neither, it returns the notes as they are now."
)


def skills(found: Sequence[Skill]) -> str:
    return "\n\n".join(["# Skills\n\nFollow these wherever they apply.", *map(_skill, found)]) if found else ""


def _skill(skill: Skill) -> str:
    folder = f"Paths in this skill start from {skill.folder}.\n\n" if skill.folder else ""
    return f"<skill name={json.dumps(skill.name, ensure_ascii=False)}>\n{folder}{skill.text}\n</skill>"


def notes(text: str, *, for_project: bool, writable: bool) -> str:
    """Past the limit the newest notes are shown, which are the last."""
    reach = "this project" if for_project else "all projects"
    lines = [
        f"# Memory\n\nSubagents of your kind keep these notes on {reach}."
        " They may be out of date, and your task outranks them."
    ]
    if writable:
        lines.append(f"Use `{tool_names.MEMORY}` to add what will help the next one, and to correct what is wrong.")
    data = text.strip().encode()
    if len(data) > limits.MEMORY_SHOWN_BYTES:
        end = data[-limits.MEMORY_SHOWN_BYTES :]
        data = end.partition(b"\n")[2] or end
        lines.append("Older notes are left out for their size." + " Read them, and shorten them." * writable)
    shown = data.decode(errors="ignore").replace("</notes>", "<\\/notes>")
    return " ".join(lines) + (f"\n\n<notes>\n{shown}\n</notes>" if shown else " There are none yet.")


def unknown_skills(names: Sequence[str], known: Collection[str]) -> str:
    def guess(name: str) -> str:
        return "".join(f" (did you mean `{close}`?)" for close in nearest(name, known))

    return (
        f"names skills that were not found: {', '.join(f'`{name}`{guess(name)}' for name in names)}. "
        "A skill is `NAME/SKILL.md`, with `name` and `description` as front matter, in the project's `.dsh/skills` "
        "or `.agents/skills`, in `$DSH_HOME/skills` or in `~/.agents/skills`."
    )


def missing_functions(names: Sequence[str], known: Collection[str]) -> str:
    close = nearest(names[0], known)
    remedy = f"Did you mean `{close[0]}`?" if close else "Only a program can, with `Subagents(functions=[...])`."
    return f"needs the Python functions {', '.join(f'`{name}`' for name in names)}, which nobody has supplied. {remedy}"
