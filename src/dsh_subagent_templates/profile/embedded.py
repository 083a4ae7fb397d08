"""The profile that `run` and the Python API start: DSH's SDK server under our own profile's settings."""

import json
from pathlib import Path

from . import install
from .layout import BASE, OWN_PROFILE, PATCH_FILE, SDK_APP, Profile

_SETTINGS = "dsh-subagents-settings"


def prepare(home: Path) -> Profile:
    """Create or refresh the profile. Templates, providers and the default model are then those of `web`."""
    install.create(Profile(home))
    profile = Profile(home, f"{OWN_PROFILE}-sdk")
    install.create(profile, (BASE, SDK_APP))
    install.install(profile)
    # As a bundle's patch, unlike an overlay, the file stays below the home's patch, as it is in `web`.
    bundle = {"patch": f"../../../{OWN_PROFILE}/{PATCH_FILE}"}
    manifest = {"name": _SETTINGS, "version": "1.0.0", "private": True, "dsh": {"bundle": bundle}}
    install.add_bundle(profile, _SETTINGS, {"package.json": json.dumps(manifest).encode()})
    return profile
