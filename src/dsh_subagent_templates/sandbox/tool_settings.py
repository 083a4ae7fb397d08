"""The settings of package managers and Git, which may hold a credential beside the address of a registry.

A child gets a copy without the credentials. With the file simply gone, a tool would fail to start, or would install a
public package of a private one's name.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from configparser import Error, RawConfigParser
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path

from .keeper.credentials import without_credentials

_MOST_CHARACTERS = 1 << 20
_MOST_FILES = 50
_INCLUDE = re.compile(r"""(?im)^([ \t]*path[ \t]*=[ \t]*)"?([^"\r\n#;]*[^"\s#;])"?""")


@dataclass(frozen=True)
class Tool:
    places: str
    """Its files, weakest first. Each starts with the variable that names its folder."""
    variable: str = ""
    """Makes the tool read one other file in place of these."""
    empty: str | None = None
    """Set if the files hold nothing but credentials: the text of one that has none."""


_GIT = Tool("XDG_CONFIG_HOME/git/config HOME/.gitconfig", "GIT_CONFIG_GLOBAL")
_PIP = Tool("ROOT/etc/pip.conf HOME/.pip/pip.conf XDG_CONFIG_HOME/pip/pip.conf MAC/pip/pip.conf", "PIP_CONFIG_FILE")
TOOLS = (
    _GIT,
    _PIP,
    Tool("HOME/.npmrc", "NPM_CONFIG_USERCONFIG"),
    Tool("XDG_CONFIG_HOME/uv/uv.toml", "UV_CONFIG_FILE"),
    Tool("HOME/.condarc", "CONDARC"),
    Tool("XDG_CONFIG_HOME/go/env", "GOENV"),
    Tool("HOME/.bundle/config", "BUNDLE_USER_CONFIG"),
    Tool("HOME/.wgetrc", "WGETRC"),
    Tool("HOME/.netrc", "NETRC", empty=""),
    Tool("HF_HOME/token", "HF_TOKEN_PATH", empty=""),
    Tool("HF_HOME/stored_tokens CARGO_HOME/credentials CARGO_HOME/credentials.toml", empty=""),
    Tool("HOME/_netrc XDG_CONFIG_HOME/pypoetry/auth.toml XDG_DATA_HOME/uv/credentials/credentials.toml", empty=""),
    Tool("COMPOSER_HOME/auth.json XDG_CONFIG_HOME/composer/auth.json", empty="{}"),
    Tool("HOME/.yarnrc HOME/.yarnrc.yml HOME/.bunfig.toml XDG_CONFIG_HOME/pnpm/rc XDG_CONFIG_HOME/pnpm/auth.ini"),
    Tool("npm_config_userconfig NPM_CONFIG_GLOBALCONFIG XDG_CONFIG_HOME/pdm/config.toml HOME/.gemrc"),
    Tool("CARGO_HOME/config CARGO_HOME/config.toml HOME/.m2/settings.xml GRADLE_USER_HOME/gradle.properties"),
    Tool("HOME/.nuget/NuGet/NuGet.Config"),
)


@dataclass(frozen=True)
class Settings:
    """Those files of one tool that exist."""

    tool: Tool
    own: list[str]
    texts: dict[str, str]
    """By path, of `own` and of the files that they include."""
    is_in_use: bool
    """Whether these are the files that the tool reads in a child's commands."""

    @classmethod
    def read(cls, tool: Tool, paths: Iterable[str], *, is_in_use: bool) -> "Settings":
        texts = {path: text for path in paths if (text := _text(path)) is not None}
        own, todo = list(texts), list(texts) if tool is _GIT else []
        for path in todo:
            for included in (_included(path, found) for found in _INCLUDE.finditer(texts[path])):
                if included not in texts and len(texts) < _MOST_FILES and (text := _text(included)):
                    texts[included] = text
                    todo.append(included)
        return cls(tool, own, texts, is_in_use)

    @cached_property
    def secret(self) -> list[str]:
        return [path for path, text in self.texts.items() if self._clean(path) != text]

    def stand_ins(self, folder: Path) -> list[tuple[str, str, str]]:
        """Writes the copies, and returns them as `Hidden.stand_ins` has them."""
        secret = self.secret
        found = [(path, _stored(folder, self._clean(path), path), "") for path in self.texts]
        if secret and self.tool.variable and self.is_in_use:
            whole = _stored(folder, self._joined(folder), self.own[-1])
            found += [(path, whole, self.tool.variable) for path in secret]
        return found

    def _clean(self, path: str) -> str:
        return without_credentials(self.texts[path]) if self.tool.empty is None else self.tool.empty

    def _joined(self, folder: Path) -> str:
        """One text for all of `own`, since a variable names only one file."""
        if self.tool is _GIT:
            return "\n".join(self._with_copies_included(path, folder, ()) for path in self.own)
        texts = list(map(self._clean, self.own))
        if self.tool is _PIP and len(texts) > 1:
            with suppress(Error):  # then pip cannot read them either
                parser, joined = RawConfigParser(), StringIO()
                for text in texts:
                    parser.read_string(text)
                parser.write(joined)
                return joined.getvalue()
        return texts[-1]

    def _with_copies_included(self, path: str, folder: Path, above: tuple[str, ...]) -> str:
        def moved(found: re.Match[str]) -> str:
            if (included := _included(path, found)) not in self.texts or included in above:
                return found[0]
            text = self._with_copies_included(included, folder, (*above, included))
            return f'{found[1]}"{_stored(folder, text, included)}"'

        return _INCLUDE.sub(moved, self._clean(path))


def _included(owner: str, found: re.Match[str]) -> str:
    return os.path.normpath(Path(owner).parent / os.path.expanduser(found[2]))  # noqa: PTH111 - cannot raise


def _text(path: str) -> str | None:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):  # noqa: PTH113 - most do not exist, and this runs for each command
            with Path(path).open(encoding="utf-8", errors="surrogateescape", newline="") as file:
                return file.read(_MOST_CHARACTERS)
    return None


def _stored(folder: Path, text: str, original: str) -> str:
    """A copy is named by its content, so it never changes under a command. Some tools go by the end of its name."""
    content = text.encode(errors="surrogateescape")
    file = folder / f"{hashlib.sha256(content).hexdigest()[:16]}-{Path(original).name}"
    if not file.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(file)
    return str(file)
