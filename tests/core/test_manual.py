"""The manual's rows are valid, and its tables name every key."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.core.config import Balance, Config, Template
from dsh_subagent_templates.core.validation import parse_config

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["configuration.md", "pools.md"])
def test_the_example_rows_are_valid(page):
    examples = re.findall(r"^```yaml\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        [row] = YAML(typ="safe").load(example)
        assert row["id"] == "subagent-templates" and parse_config(row["config"]).templates


@pytest.mark.parametrize(
    ("page", "model"), [("configuration.md", Config), ("configuration.md", Template), ("pools.md", Balance)]
)
def test_every_key_has_a_row(page, model):
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE))
    assert model.model_json_schema()["properties"].keys() <= set(re.findall(r"`(\w+)`", first_cells))
