"""The declarations against which the bridge and the page are type-checked."""

import runpy
from pathlib import Path

GENERATOR = Path(__file__).parents[2] / "types" / "generate.py"


def test_the_generated_declarations_are_current():
    files = runpy.run_path(str(GENERATOR))["files"]()
    assert len(files) == 2
    for path, text in files.items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: run `python types/generate.py`"
