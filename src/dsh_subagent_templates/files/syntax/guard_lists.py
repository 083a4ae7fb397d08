"""Files that hold guards but are neither JSON nor TOML. Each is read as one list."""

import re

_STRING_OR_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|#[^\n]*+""")
_DECISION = re.compile(r"""\bdecision\s*+=\s*+(?:["'](\w++)["']\s*+[,)])?|["'](forbidden|prompt)["']\s*+[,)]""")


def ignore_patterns(text: str) -> list[str]:
    """The patterns of a file that is written like `.gitignore`."""
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def rule_decisions(text: str) -> list[str]:
    """The decisions in one of Codex's `.rules` files, which is a program. A computed decision is `unknown`."""
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] if re.fullmatch(r".\w*+.", found[1] or "") else " ", text)
    return sorted({found[1] or found[2] or "unknown" for found in _DECISION.finditer(code)})
