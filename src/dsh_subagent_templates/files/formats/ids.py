"""Turns any name into a template id that stays the same from run to run."""

import hashlib
import re
import unicodedata

from ...core import limits
from ...core.config.models import ID_PATTERN
from ...core.text import well_formed

_MAX_CHARS = 80


def id_from(name: str) -> str:
    if re.fullmatch(ID_PATTERN, name) and len(name) <= limits.NAME_CHARS:
        return name
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    unaccented = "".join(char for char in unicodedata.normalize("NFD", name) if not unicodedata.combining(char))
    slug = re.sub(r"[^a-z0-9]+", "-", unaccented).strip("-")
    if slug and len(slug) <= _MAX_CHARS and re.fullmatch(r"[a-z0-9\s_./:()-]+", unaccented):
        return slug
    # Part of the name was lost, so a digest keeps `C++` apart from `C#`, and one Chinese name from another.
    digest = hashlib.sha256(well_formed(name).encode()).hexdigest()[:8]
    return f"{slug[:_MAX_CHARS].rstrip('-') or 'agent'}-{digest}"
