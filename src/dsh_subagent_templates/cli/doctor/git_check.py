"""Whether isolated templates can be used here."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from ...checkouts import CheckoutError, Checkouts, require_git
from ...core.config.catalog import STARTER, Entry
from .finding import Finding


def check_git(home: Path, entries: Iterable[Entry]) -> Finding:
    isolated = [entry for entry in entries if entry.template.isolation]
    try:
        version = asyncio.run(require_git())
    except CheckoutError as error:
        return Finding("error" if any(it.source != STARTER for it in isolated) else "warning", "Git", str(error))
    try:
        if isolated:
            asyncio.run(Checkouts.in_home(home).origin_of(Path.cwd()))
    except CheckoutError as error:
        return Finding("warning", "Git", f"template `{isolated[0].template.id}` cannot start here: {error}")
    return Finding("ok", "Git", version)
