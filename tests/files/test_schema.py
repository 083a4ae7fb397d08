"""The published JSON Schema."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.errors import ConfigError
from dsh_subagent_templates.files.schema import config_schema

PUBLISHED = json.loads((Path(__file__).parents[2] / "schema/config.schema.json").read_text())


def template(**keys):
    return {"templates": [{"id": "a", "name": "A", "description": "Helps.", **keys}]}


def test_it_is_current():
    Draft202012Validator.check_schema(PUBLISHED)
    remedy = "python -m dsh_subagent_templates.files.schema > schema/config.schema.json"
    assert config_schema() == PUBLISHED, remedy


@pytest.mark.parametrize(
    ("config", "valid"),
    [
        ({"maxDepth": "provider-managed", "importFrom": ["codex"]}, True),
        (template(provider="a", model="x", toolFilter={"allow": []}, budget={"seconds": 0.5}), True),
        (template(pool="cheap", inheritRoute=False), True),
        (template(backend="codex", model="gpt"), True),
        ({"backends": {"g": {"type": "acp", "command": ["g"]}}, "modelAliases": {"a": {"pool": "b"}}}, True),
        ({"maxDepth": -1}, False),
        ({"max_depth": 1}, False),
        ({"modelAliases": {"a": {"model": "x"}}}, False),
        (template(), False),
        (template(pool="cheap", inheritRoute=True), False),
        (template(pool="cheap", model="x"), False),
        (template(pool="cheap", toolFilter={}), False),
        (template(pool="cheap", id="Upper"), False),
    ],
)
def test_it_agrees_with_the_plugin_on_a_configuration_and_on_a_patch_file(config, valid):
    validator = Draft202012Validator(PUBLISHED)
    patch = [{"id": "other", "config": {"any": 1}}, {"id": "subagent-templates", "config": config}]
    assert validator.is_valid(config) == validator.is_valid(patch) == valid
    if valid:
        parse_config(config)
    else:
        with pytest.raises(ConfigError):
            parse_config(config)
