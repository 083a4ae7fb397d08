"""The manual's files are written out, and its commands must print what it shows."""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["template-files.md", "imported-agents.md"])
def test_the_examples_print_what_the_page_says(world, name):
    page = (DOCS / name).read_text(encoding="utf-8")
    blocks = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', page, re.MULTILINE | re.DOTALL)
    assert any(kind == "console" for kind, _, _ in blocks)
    for kind, title, text in blocks:
        if title:
            world.write(world.project / title.replace("$DSH_HOME", str(world.home)), text)
        if kind != "console":
            continue
        command, _, expected = text.partition("\n")
        printed = world.run(*shlex.split(command)[2:]).stdout.replace(str(world.root), "")
        assert printed == expected
