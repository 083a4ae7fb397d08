"""Where a DSH profile keeps its files."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError, Problem
from ..core.names import BUNDLE as BUNDLE
from ..core.names import PATCH_FILE as PATCH_FILE
from ..core.names import ROW as ROW

OWN_PROFILE = "subagents"
"""What `dsh-subagents web` starts. Its patch is the configuration of our other commands too."""

BASE = "@deepseek-ai/dsh-base"
WEB_APP = "@deepseek-ai/dsh-web-app"
HEADLESS_APP = "@deepseek-ai/dsh-headless"
SDK_APP = "@deepseek-ai/dsh-sdk-app"
STARTING_BUNDLES = {
    OWN_PROFILE: (BASE, WEB_APP),
    "web": (BASE, WEB_APP),
    "headless": (BASE, HEADLESS_APP),
    "sdk": (BASE, SDK_APP),
    "acp": (BASE, "@deepseek-ai/dsh-acp-app"),
}


def find_home(given: str | os.PathLike[str] | None = None) -> Path:
    """The given folder, else `$DSH_HOME`, else `~/.dsh`."""
    home = Path(given or os.environ.get("DSH_HOME", "").strip() or "~/.dsh")
    try:
        return home.expanduser().resolve()
    except RuntimeError as error:  # `~` before an unknown user's name, or a loop of links
        raise ConfigError([Problem(f"cannot use {home} as DSH's home ({error}): give its full path")]) from None


@dataclass(frozen=True)
class Profile:
    """A profile of a DSH home. It need not exist yet."""

    home: Path
    name: str = OWN_PROFILE

    def __post_init__(self) -> None:
        if self.name in ("", ".", "..", "node_modules") or "/" in self.name or "\\" in self.name:
            raise ConfigError([Problem(f"{self.name!r} is not a profile's name: give one such as `web`")])

    @property
    def folder(self) -> Path:
        return self.home / "profiles" / self.name

    @property
    def patch_file(self) -> Path:
        return self.folder / PATCH_FILE

    @property
    def manifest_file(self) -> Path:
        return self.folder / "package.json"

    @property
    def bundle_folder(self) -> Path:
        return self.folder / "node_modules" / BUNDLE

    @property
    def exists(self) -> bool:
        return self.manifest_file.exists()

    @property
    def bundles(self) -> list[str]:
        """The bundles that are switched on."""
        return list(self.manifest()["dsh"]["profile"]["bundles"]) if self.exists else []

    def check_known(self) -> None:
        """Raise unless the profile exists or is one that we know how to make."""
        if not self.exists and self.name not in STARTING_BUNDLES:
            known = ", ".join(sorted({*STARTING_BUNDLES, *(other.name for other in profiles_in(self.home))}))
            raise ConfigError([Problem(f"{self.home} has no profile `{self.name}`: choose from {known}")])

    def manifest(self) -> dict[str, Any]:
        """The profile's `package.json`, which is known to hold a list of bundles."""
        file = str(self.manifest_file)
        try:
            manifest: dict[str, Any] = json.loads(self.manifest_file.read_bytes())
            bundles = manifest.setdefault("dsh", {}).setdefault("profile", {}).setdefault("bundles", [])
        except ValueError as error:
            message = f"is not valid JSON ({getattr(error, 'msg', error)}): mend it"
            raise ConfigError([Problem(message, file=file, line=getattr(error, "lineno", None))]) from None
        except AttributeError:
            bundles = None
        if not isinstance(bundles, list):
            raise ConfigError([Problem("must be a list", path=("dsh", "profile", "bundles"), file=file)])
        for section in ("dependencies", "optionalDependencies"):
            if not isinstance(manifest.get(section, {}), dict):
                raise ConfigError([Problem("must be an object, such as `{}`", path=(section,), file=file)])
        return manifest


def profiles_in(home: Path) -> list[Profile]:
    manifests = sorted((home / "profiles").glob("*/package.json"))
    return [Profile(home, path.parent.name) for path in manifests if path.parent.name != "node_modules"]
