"""Codex's permission profiles: `default_permissions`, and the tables of `[permissions]` that it names."""

from collections.abc import Iterator, Sequence
from typing import Any

from . import guards, path_guards
from .draft import Draft

_BUILT_IN = (":read-only", ":workspace", ":danger-full-access")
_WORKSPACE = (":workspace_roots", ":project_roots", ":cwd")
_DENIALS = ("deny", "none")


def apply(layers: Sequence[Draft]) -> None:
    """Applies the profile that each layer names, weakest layer first."""
    for index, layer in enumerate(layers):
        if (name := layer.text("default_permissions")) is None:
            continue
        # A later layer may add to the profile. Reading it without those too keeps them from widening it.
        _apply(layer, *_lineage(name, layers[: index + 1]), complete=False)
        _apply(layer, *_lineage(name, layers), complete=True)


def _lineage(name: object, layers: Sequence[Draft]) -> tuple[object, list[Draft]]:
    """What a profile finally extends, and the tables of the profile and its ancestors, weakest first."""
    tables: list[Draft] = []
    seen = set()
    while isinstance(name, str) and name not in seen:
        seen.add(name)
        found = [it.within("permissions", name) for it in layers if name in it.within("permissions").fields]
        if not found:
            break
        tables = [*found, *tables]
        name = next((it.fields["extends"] for it in reversed(found) if "extends" in it.fields), None)
    return name, tables


def _apply(layer: Draft, base: object, tables: Sequence[Draft], *, complete: bool) -> None:
    if base is not None and base not in _BUILT_IN:
        if complete:
            known = ", ".join(f"`{name}`" for name in _BUILT_IN)
            layer.refuse("default_permissions", f"`{base}` is not in [permissions]: define it, or use one of {known}")
        return
    access: dict[str, object] = {"/": "read" if base else "deny", ".": "write" if base in _BUILT_IN[1:] else "read"}
    for profile in tables:
        access |= dict(_entries(profile.within("filesystem").fields))
        network = profile.within("network").fields
        if network.get("enabled") is False or network.get("domains", {}) not in ({}, {"*": "allow"}):
            guards.keep_off_network(profile, "network")
    root, workspace = access.pop("/"), access.pop(".")
    if root in _DENIALS or workspace in _DENIALS:
        guards.keep_reading_inside(layer, "default_permissions")
    if workspace != "write":
        layer.confine("read-only")
    elif base != ":danger-full-access":
        layer.confine("workspace-write")
    path_guards.hide(layer, "default_permissions", [path for path, it in access.items() if it not in ("read", "write")])
    if workspace == "write":
        path_guards.protect(layer, "default_permissions", [path for path, it in access.items() if it == "read"])


def _entries(filesystem: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """Each path, written as for `hide`, with its access. `/` is the whole disk, and `.` the workspace."""
    for key, value in filesystem.items():
        folder = "." if key in _WORKSPACE else "/" if key == ":root" else key
        # The other names with a colon are the system's programs and temporary folders.
        if folder.startswith(":") or key == "glob_scan_max_depth":
            continue
        for path, access in value.items() if isinstance(value, dict) else [(".", value)]:
            yield folder if path == "." else f"{folder.rstrip('/')}/{path}", access
