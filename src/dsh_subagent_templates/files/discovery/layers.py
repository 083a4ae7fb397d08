"""The folders and settings files from which each other tool takes its agents."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.config.models import ForeignFormat

_OPENCODE_SETTINGS = ("opencode.json", "opencode.jsonc")


@dataclass(frozen=True)
class Layer:
    """A folder of agents, or a settings file."""

    path: str
    project: Path | None = None
    """The project folder that the layer belongs to. None for a layer of the user's own."""
    is_settings: bool = False
    text: str | None = None
    """Settings that come from a variable, which `path` then names."""

    @property
    def trusted(self) -> bool:
        return self.project is None


def layers_of(format_: ForeignFormat, projects: Sequence[Path]) -> tuple[Layer, ...]:
    """The layers that a tool reads, weakest first. `projects` are the project's folders, nearest first."""
    user = Path(os.path.expanduser("~"))  # noqa: PTH111 - unlike Path.home(), this cannot raise
    found = list(_opencode(user, projects) if format_ == "opencode" else _nearest_wins(format_, user, projects))
    # A folder of the user's stays trusted when it is also the project's, as when a session runs in `~`.
    own = {layer.path for layer in found if layer.trusted}
    return tuple(dict.fromkeys(layer for layer in found if layer.trusted or layer.path not in own))


def _nearest_wins(format_: ForeignFormat, user: Path, projects: Sequence[Path]) -> Iterator[Layer]:
    name, own, settings = {
        "claude-code": (".claude", _given("CLAUDE_CONFIG_DIR"), ("settings.json", "settings.local.json")),
        "codex": (".codex", _given("CODEX_HOME"), ("config.toml",)),
        "copilot": (".github", _given("COPILOT_HOME") or user / ".copilot", ()),
        "gemini": (".gemini", (_given("GEMINI_CLI_HOME") or user) / ".gemini", ("settings.json",)),
        "cursor": (".cursor", None, ()),
    }[format_]
    yield from _within(own or user / name, None, settings, ("agents",))
    folders = ("chatmodes", "agents") if format_ == "copilot" else ("agents",)
    for project in reversed(projects):
        yield from _within(project / name, project, settings, folders)


def _opencode(user: Path, projects: Sequence[Path]) -> Iterator[Layer]:
    """Plain settings files come before all agent folders, and of two `.opencode` folders the farther wins."""
    own, folders = (_given("XDG_CONFIG_HOME") or user / ".config") / "opencode", ("agent", "agents")
    yield from _within(own, None, ("config.json", *_OPENCODE_SETTINGS), ())
    if file := _given("OPENCODE_CONFIG"):
        yield Layer(str(file), is_settings=True)
    for project in reversed(projects):
        yield from _within(project, project, _OPENCODE_SETTINGS, ())
    yield from _within(own, None, (), folders)
    for project in projects:
        yield from _within(project / ".opencode", project, _OPENCODE_SETTINGS, folders)
    for root in filter(None, (user / ".opencode", _given("OPENCODE_CONFIG_DIR"))):
        yield from _within(root, None, _OPENCODE_SETTINGS, folders)
    for variable, form in (("OPENCODE_CONFIG_CONTENT", "%s"), ("OPENCODE_PERMISSION", '{"permission": %s}')):
        if text := os.environ.get(variable):
            yield Layer(f"${variable}", is_settings=True, text=form % text)


def _within(root: Path, project: Path | None, settings: Sequence[str], folders: Sequence[str]) -> Iterator[Layer]:
    for name in (*settings, *folders):
        yield Layer(f"{root}{os.sep}{name}", project, is_settings=name in settings)


def _given(variable: str) -> Path | None:
    return Path(value) if (value := os.environ.get(variable)) else None
