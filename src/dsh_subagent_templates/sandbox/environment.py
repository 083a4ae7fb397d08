"""Which of our variables a process that we start may see."""

import os
import re
from collections.abc import Iterable, Mapping

from .keeper.hidden import has_password

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
# Where things are, the locale, and the way to the network.
_BASICS = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
)
# DSH withholds the same names from shells and MCP servers.
_SECRET = re.compile("KEY|PASSWORD|SECRET|TOKEN|^DSH_", re.IGNORECASE)


def environment(
    passed: Iterable[str] = (), given: Mapping[str, str] | None = None, *, like_shell: bool = False
) -> dict[str, str]:
    """The basic variables, those named in `passed`, and the `given` values. A secret passes only by its name.

    `like_shell` is for a project's own command, which needs all that the child's shell has, such as `JAVA_HOME`.
    """
    offered = [name for name in (os.environ if like_shell else _BASICS) if not _SECRET.search(name)]
    offered = [name for name in offered if not has_password(name, os.environ.get(name, ""))]
    return {name: os.environ[name] for name in (*offered, *passed) if name in os.environ} | dict(given or {})
