"""A file that gives no template, and the id that it was meant to have."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from ..syntax.document import FileEntry
from .definition import Reading
from .ids import id_from

_DECLARED = r"""^[ \t]*{key}[ \t]*[:=][ \t]*["']?([^\r\n"'#]{{1,256}})"""


@dataclass(frozen=True)
class Refused(Reading):
    id: str = ""
    awaiting: FileEntry | None = None
    """What the file gives once the user trusts it, if nothing else is wrong with it."""


def id_by_name(file: str) -> str:
    return id_from(re.sub(r"(?i)(\.(agent|chatmode|md|toml))*\.\w+$", "", PurePath(file).name))


def id_by_content(content: bytes, key: str) -> str:
    """The id that a file declares under `key`, found without parsing the file. Empty if it declares none."""
    found = re.search(_DECLARED.format(key=key), content[:65_536].decode(errors="replace"), re.MULTILINE)
    return id_from(found[1].strip()) if found else ""
