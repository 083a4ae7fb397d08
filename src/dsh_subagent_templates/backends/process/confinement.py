"""What an agent's process may see of our environment, and what it may write."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from ..base import Request

Mount = Literal["--bind", "--ro-bind", "--tmpfs"]

# Where things are, the locale, and the way to the network. No key or token is among them.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_BASICS = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
)


def environment(passed: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    return {name: os.environ[name] for name in (*_BASICS, *passed) if name in os.environ} | dict(given)


def bubblewrap(
    request: Request, writable: Iterable[Path], command: Sequence[str], exceptions: Mapping[Path, Mount] | None = None
) -> list[str]:
    """`command`, able to write only to `writable` and, if the sandbox allows it, the workspace."""
    mounts: dict[Path, Mount] = {path.resolve(): "--bind" for path in writable}
    mounts |= exceptions or {}
    mounts[request.writable_root.resolve()] = "--ro-bind" if request.sandbox == "read-only" else "--bind"
    binds: list[str] = []
    # Outer folders first, so that a writable parent does not open up a read-only workspace.
    for path, mount in sorted(mounts.items()):
        binds += [mount, str(path)] if mount == "--tmpfs" else [mount, str(path), str(path)]
    private = ["--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--cap-drop", "ALL"]
    return ["bwrap", "--ro-bind", "/", "/", *binds, *private, "--", *command]
