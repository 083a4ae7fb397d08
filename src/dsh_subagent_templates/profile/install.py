"""Puts the plugin into a DSH profile and takes it out, with no package manager.

Only `package.json` and our own folders change: the user's patch is never rewritten.
"""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.config.keys import keys_of
from ..core.config.models import Config
from ..core.uploads import UPLOADING_ROWS
from ..sandbox.installation import PYTHON
from . import disk
from .client_script import client_script
from .layout import BASE, BUNDLE, OWN_PROFILE, PATCH_FILE, ROW, STARTING_BUNDLES, WEB_APP, Profile

WEB_REPAIR = "dsh-subagents-web-repair"
NO_UPLOADS = "dsh-subagents-no-uploads"

_PLUGIN = Path(__file__).parent.parent / "plugin"
# pnpm, which DSH runs to add other plugins, rebuilds node_modules from what the manifest points at.
_SOURCES = ".dsh-subagents"
# As in a profile that DSH makes. Without them pnpm would fetch a second copy of the host's modules.
_PNPM_SETTINGS = "packages: [.]\nnodeLinker: hoisted\nautoInstallPeers: false\n"
_NEW_PATCH = f"""\
# This profile's settings. To define your own subagents, put a row like this in place of the `[]`:
#
# - id: {ROW}
#   config:
#     templates:
#       - id: researcher
#         name: Researcher
#         description: Looks things up and reports with sources.
#         inheritRoute: true
[]
"""


def bundle_files() -> dict[str, bytes]:
    """The bundle as DSH is to load it."""
    files = {name: data for name, data in disk.read_folder(_PLUGIN).items() if not name.startswith("client/")}
    files["client.js"] = client_script(_PLUGIN).encode()
    files["launch.json"] = json.dumps({"python": PYTHON}).encode()
    files["keys.json"] = json.dumps(_row_keys()).encode()
    return files


def _row_keys() -> dict[str, list[str]]:
    """The keys that apply without a restart, and the others. DSH must know them before Python runs."""
    keys = keys_of(Config)
    return {
        "live": [key.name for key in keys if key.about.live],
        "fixed": [key.name for key in keys if not key.about.live],
    }


def create(profile: Profile, bundles: Sequence[str] | None = None) -> None:
    """Make the profile if it is absent. Without `bundles`, it must be a shipped one or our own."""
    if profile.exists:
        return
    if bundles is None:
        profile.check_known()
        bundles = STARTING_BUNDLES[profile.name]
    with disk.locked(profile.folder):
        for file, text in ((profile.patch_file, _NEW_PATCH), (profile.folder / "pnpm-workspace.yaml", _PNPM_SETTINGS)):
            if not file.exists():
                disk.write_file(file, text)
        if not profile.exists:
            manifest = {"name": f"dsh-profile-{profile.name}", "private": True, "dependencies": {}}
            _save(profile, {**manifest, "dsh": {"profile": {"bundles": list(bundles)}}})
    _stop_uploads(profile)


def install(profile: Profile, *, repair: bool = True) -> bool:
    """Add or refresh the plugin, creating the profile if need be. Says whether anything changed."""
    create(profile)
    # An earlier release made our own profiles without this.
    stopped = profile.name in (OWN_PROFILE, f"{OWN_PROFILE}-sdk") and _stop_uploads(profile)
    repaired = repair and repair_web(profile)
    # DSH's Plugins page lists only what is in `dependencies`.
    return add_bundle(profile, BUNDLE, bundle_files(), "dependencies") or repaired or stopped


def _stop_uploads(profile: Profile) -> bool:
    """Have DSH send only the conversation to DeepSeek. The user's patch comes later, and so can turn that back."""
    if BASE not in profile.bundles:
        return False
    manifest = {"name": NO_UPLOADS, "version": "1.0.0", "private": True, "dsh": {"bundle": {"patch": PATCH_FILE}}}
    rows = [{"id": row, "config": {"enabled": False}} for row in UPLOADING_ROWS]
    files = {"package.json": json.dumps(manifest).encode(), PATCH_FILE: json.dumps(rows).encode()}
    return add_bundle(profile, NO_UPLOADS, files, after=BASE)


def repair_web(profile: Profile) -> bool:
    """Let the page of the DSH from PyPI boot. The repair is a separate bundle, so it outlives the plugin."""
    if WEB_APP not in profile.bundles:
        return False
    return add_bundle(profile, WEB_REPAIR, disk.read_folder(Path(__file__).with_name("web_repair")))


def uninstall(profile: Profile) -> bool:
    """Remove the plugin, and say whether it was there. Configuration, sessions and the store stay."""
    if not profile.exists:
        return False
    # The manifest goes first, so that DSH never looks for a bundle that is gone.
    with _editing(profile) as manifest:
        bundles = manifest["dsh"]["profile"]["bundles"]
        listed = BUNDLE in bundles
        bundles[:] = [name for name in bundles if name != BUNDLE]
        manifest.get("dependencies", {}).pop(BUNDLE, None)
    with disk.locked(profile.folder):
        disk.remove_folder(profile.folder / _SOURCES / BUNDLE)
        return disk.remove_folder(profile.bundle_folder) or listed


def add_bundle(
    profile: Profile, name: str, files: disk.Files, section: str = "optionalDependencies", *, after: str | None = None
) -> bool:
    """Copy a bundle in and switch it on, last or right `after` another. Says whether anything changed."""
    with _editing(profile) as manifest:
        disk.write_folder(profile.folder / _SOURCES / name, files)
        copied = disk.write_folder(profile.folder / "node_modules" / name, files)
        manifest.setdefault(section, {})[name] = f"file:{_SOURCES}/{name}"
        bundles = manifest["dsh"]["profile"]["bundles"]
        if name in bundles:
            return copied
        bundles.insert(bundles.index(after) + 1 if after else len(bundles), name)
        return True


@contextmanager
def _editing(profile: Profile) -> Iterator[dict[str, Any]]:
    with disk.locked(profile.folder):
        manifest = profile.manifest()
        before = copy.deepcopy(manifest)
        yield manifest
        if manifest != before:
            _save(profile, manifest)


def _save(profile: Profile, manifest: dict[str, Any]) -> None:
    disk.write_file(profile.manifest_file, json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
