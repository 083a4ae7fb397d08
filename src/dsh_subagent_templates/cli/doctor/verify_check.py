"""Whether the programs that check the templates' work are installed. A new clone often lacks them."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.config.catalog import Entry
from ...core.wording import quote
from .finding import Finding


def check_programs(entries: Iterable[Entry]) -> Iterator[Finding]:
    """A template's `setup` or its own `PATH` may bring a program, so such a template is left out."""
    templates = [it.template for it in entries if not (it.template.setup or "PATH" in (it.template.env or {}))]
    top = next((it for it in (Path.cwd(), *Path.cwd().parents) if (it / ".git").exists()), Path.cwd())
    for program, id_ in {it.verify[0]: it.id for it in templates if it.verify}.items():
        if not (shutil.which(program) or shutil.which(top / program)):
            missing = f"the `verify` of template `{id_}` needs {quote(program[:200])}, which is not installed here"
            yield Finding("warning", "check", f"{missing}: install the project's dependencies")
