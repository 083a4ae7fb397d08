"""Where this plugin and its Python are installed. Their code starts every sandbox, and so runs outside of it."""

import sys
from pathlib import Path

# These are real paths, because a child could replace a link on the way, such as a `.venv` that leads elsewhere.
# Python's own name stays a link, by which it finds its environment.
PYTHON = str(Path(sys.executable).parent.resolve() / Path(sys.executable).name)
PACKAGE = Path(__file__).resolve().parents[1]
_PLACES = sorted({Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve(), PACKAGE.parent})


def within(workspace: Path) -> list[str]:
    """The outermost of those folders that lie in this one, as they do in a project's own virtual environment."""
    top = workspace.resolve()
    inside = [place for place in _PLACES if top in place.parents]
    return [str(place) for place in inside if set(inside).isdisjoint(place.parents)]
