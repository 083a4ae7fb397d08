"""Rows that give a DSH tools which we have not classified."""

import shutil
from pathlib import Path

PLUGIN = Path(__file__).with_name("more_tools.mjs")
NEW_IN_DSH = {"novel", "own_novel"}
OF_ANOTHER_PLUGIN = {"foreign", "own_foreign"}


def rows(folder, record=None):
    package = folder / "node_modules" / "@deepseek-ai" / "dsh-tool-novel"
    package.mkdir(parents=True)
    return [
        {"id": "novel", "name": shutil.copy(PLUGIN, str(package)), "config": {"name": "novel"}},
        {"id": "foreign", "name": str(PLUGIN), "config": {"name": "foreign", "record": record and str(record)}},
    ]
