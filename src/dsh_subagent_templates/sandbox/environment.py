"""Which of our variables a process that we start may see."""

import os
import re
from collections.abc import Iterable, Mapping

from .keeper.passwords import without_passwords

PROXIES = tuple(it for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY") for it in (name, name.lower()))
# Where things are, the locale, and the way to the network.
_BASICS = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *PROXIES,
)
# DSH withholds the same names from shells and MCP servers.
_SECRET = re.compile("KEY|PASSWORD|SECRET|TOKEN|^DSH_", re.IGNORECASE)


def environment(
    passed: Iterable[str] = (), given: Mapping[str, str] | None = None, *, like_shell: bool = False
) -> dict[str, str]:
    """The basic variables, those named in `passed`, and the `given` values. A secret passes only by its name.

    `like_shell` is for a project's own command, which needs all that the child's shell has, such as `JAVA_HOME`.
    """
    named = {name: os.environ[name] for name in passed if name in os.environ}
    return without_passwords(_offered(like_shell)) | named | dict(given or {})


def withheld(passed: Iterable[str], *, like_shell: bool = False) -> list[str]:
    """The names of the variables that `environment` drops or shortens only because they hold a password."""
    env = environment(passed, like_shell=like_shell)
    return sorted(name for name, value in _offered(like_shell).items() if env.get(name) != value)


def _offered(like_shell: bool) -> dict[str, str]:
    return {name: it for name, it in os.environ.items() if (like_shell or name in _BASICS) and not _SECRET.search(name)}
