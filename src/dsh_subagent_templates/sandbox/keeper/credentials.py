"""Finds the credentials in the settings of a package manager or of Git."""

import re
from functools import lru_cache

_NAME = (
    r"token|passw(?:or)?d|passphrase|secret|_auth|authident|credentials|extraheader|[._]pass"
    r"|(?:api|access|secret|private|license|signing\.|publish)[-_.]?key|(?:smtp|imap)pass"
)
# A reference to a variable is no credential, and lets the user pass one on purpose.
_NO_SECRET = r"""(?!["']?(?:\$\{|\$[A-Z_]+\b|(?:true|false)\b)|""|'')"""
_QUOTED = r'''"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_LINE = r"\S(?:\\\r?\n|[^\r\n])*"
_IS = r"""["']?(?:[ \t]*=[ \t]*|:[ \t]+)"""
_VALUES = tuple(
    re.compile(f"(?P<key>{key}){_NO_SECRET}(?P<value>{value})", re.MULTILINE)
    for key, value in (
        (rf"^[ \t#;]*[^\s=]{{0,300}}(?i:{_NAME}){_IS}", f"(?:{_QUOTED})(?=,?[ \t\r]*$)|{_LINE}"),
        (rf"(?i:{_NAME}){_IS}", rf"""{_QUOTED}|[^\s"'&;<\\]+"""),
        (rf"""(?i:{_NAME})["']?(?:[ \t]+|:)""", r'"(?:\\.|[^"\\\n])*"(?=[,\s}]|$)'),  # Yarn 1 and JSON
        (r"^BUNDLE_(?!(?:MIRROR|BUILD|LOCAL|GEM|PATH)__)\S+__\S+:[ \t]+", _LINE),  # the key is a host's name
        (r"^[^\s=]+[ \t]*=[ \t]*(?=.*PRIVATE KEY)", _LINE),
        (r"<(?:password|passphrase)>\s*", r"<!\[CDATA\[(?s:.*?)\]\]>|[^<\s][^<]*"),
        (r"(?i:<name>[\w-]*(?:token|authorization)</name>\s*<value>)", r"[^<]+"),
        (r'(?i:key="\w*password"\s+value=)', _QUOTED),
    )
)
_IN_ADDRESS = re.compile(
    r"""(?<=://)(?:[^\s/:@"'<]*:(?!\$\{)(?:(?!://)[^\s"'<]){1,1000}(?<!/)|[\w-]{20,256})@|/t/[\w-]{20,256}(?=/)"""
)


@lru_cache(maxsize=64)
def without_credentials(text: str) -> str:
    """Empties each value that is a credential, and takes the login out of each address. The syntax stays valid."""
    text = _IN_ADDRESS.sub("", text)
    for pattern in _VALUES:
        text = pattern.sub(lambda found: found["key"] + '""' * (found["value"][0] in "\"'"), text)
    return text
