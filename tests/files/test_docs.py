"""The manual's files are written out, and its commands must print what it shows."""

import json
import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/template-files.md").read_text(encoding="utf-8")


def test_the_examples_print_what_the_page_says(world):
    blocks = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', PAGE, re.MULTILINE | re.DOTALL)
    assert any(kind == "console" for kind, _, _ in blocks)
    for kind, title, text in blocks:
        if kind != "console":
            world.write(world.project / title.replace("$DSH_HOME", str(world.home)), text)
            continue
        command, _, expected = text.partition("\n")
        printed = world.run(*shlex.split(command)[2:]).stdout.replace(str(world.root), "")
        assert json.loads(printed) == json.loads(expected) if "--json" in command else printed == expected
