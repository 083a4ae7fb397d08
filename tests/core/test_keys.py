"""A key is declared once, on its model."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

import pytest

import dsh_subagent_templates
from dsh_subagent_templates.core.config.keys import About, keys_of
from dsh_subagent_templates.core.config.models import Budget, Config, Count, Model, Seconds, Template, Text
from dsh_subagent_templates.profile.install import bundle_files

PAGE = Path(dsh_subagent_templates.__file__).parent / "plugin/client/settings"
KEYS = [key for model in (Config, Template, Budget) for key in keys_of(model)]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key.name)
def test_a_key_has_its_help_and_a_plain_one_has_a_field_in_both_languages(key):
    assert key.about.help, "give it `About(...)`"
    if key.about.label:
        assert key.kind != "other", "the page cannot draw this type: remove the label"
        assert all(key.about.zh), "give it `zh=(label, help)`"
        assert set(key.about.choices) <= set(key.choices)
    elif key.kind != "other":
        page = "".join(file.read_text("utf-8") for file in PAGE.glob("*.js"))
        assert re.search(rf"\b{key.name}\b", page), "give it a label, which gets it a field on the settings page"


def test_the_kind_of_a_key_follows_from_its_type():
    class Sample(Model):
        whole_number: Annotated[Count | Literal["all"], About("How many.")] = 3
        number: Seconds | None = None
        text: Text
        choice: Literal["a", "b"] | None = None
        boolean: bool = True
        group: Budget | None = None
        other: list[Text] | None = None

    first, *rest = keys_of(Sample)
    assert (first.name, first.kind, first.default, first.about.help) == ("wholeNumber", "whole", 3, "How many.")
    assert [key.kind for key in rest] == [key.name for key in rest]
    assert rest[2].choices == ("a", "b") and "steps" in [key.name for key in rest[4].members]


def test_the_bridge_is_told_of_every_row_key():
    keys = json.loads(bundle_files()["keys.json"])
    assert keys["fixed"] == ["toolName"]
    assert {*keys["live"], "toolName"} == Config.model_json_schema()["properties"].keys()
