"""A key is declared once, on its model."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import pytest
from pydantic import Field

import dsh_subagent_templates
from dsh_subagent_templates.backends.options import OPTIONS, CommonOptions
from dsh_subagent_templates.core.config.keys import About, RowPart, TemplatePart, keys_of
from dsh_subagent_templates.core.config.models import Budget, Config, Count, Model, Seconds, Template, Text
from dsh_subagent_templates.panel.settings.showing import declared
from dsh_subagent_templates.profile.install import bundle_files

PAGE = Path(dsh_subagent_templates.__file__).parent / "plugin/client/settings"
MANUAL = (Path(__file__).parents[2] / "docs" / "web.md").read_text("utf-8")


def with_inner(keys, prefix=""):
    for key in keys:
        yield prefix + key.name, key
        yield from with_inner((key.item or key).members, f"{prefix}{key.name}.")


KEYS = dict(with_inner(key for model in (Config, CommonOptions, *OPTIONS.values()) for key in keys_of(model)))


@pytest.mark.parametrize("name", KEYS)
def test_a_key_can_be_set_on_the_page_in_both_languages_or_the_manual_says_why_not(name):
    key, shown = KEYS[name], declared(KEYS[name])
    assert key.about.help or "." in name.removeprefix("templates."), "give it `About(...)`"
    assert key.about.label, "give it a label"
    assert key.about.zh[0] and bool(key.about.zh[1]) == bool(key.about.help), "give it `zh=(label, help)`"
    assert set(key.about.choices) <= {"", *key.choices, *(key.item.choices if key.item else ())}
    exceptions = re.findall(r"^\| (.*?) \|", MANUAL.split("### What the page cannot set")[1], re.MULTILINE)
    assert shown.secret == any(f"`{key.name}`" in cell for cell in exceptions)


def test_a_key_is_in_a_part_that_the_page_draws():
    for model, parts in ((Config, RowPart), (Template, TemplatePart)):
        assert {key.about.part for key in keys_of(model)} <= {*get_args(parts), "more"}
    assert [key.name for key in keys_of(Config) if key.about.part == "templates"] == ["templates", "starters"]


def test_the_page_has_the_same_words_in_both_languages():
    def shape(language):
        words = json.loads((PAGE / f"words.{language}.json").read_text("utf-8"))
        return {key: sorted(re.findall(r"\{\w+\}", text)) for key, text in words.items()}

    assert shape("en") == shape("zh")


def test_the_kind_of_a_key_follows_from_its_type():
    class Sample(Model):
        whole_number: Annotated[Count | Literal["all"], About("How many.")] = 3
        number: Seconds | None = None
        text: Text
        choice: Literal["a", "b"] | None = None
        boolean: bool = True
        group: Budget | None = None
        names: Annotated[list[Text] | None, Field(alias="list")] = None
        map: dict[str, Budget] | None = None
        anything: Annotated[dict[str, Any] | None, Field(alias="json")] = None

    first, *rest = keys_of(Sample)
    assert (first.name, first.kind, first.default, first.about.help) == ("wholeNumber", "whole", 3, "How many.")
    assert [key.kind for key in rest] == [key.name for key in rest]
    assert rest[2].choices == ("a", "b") and "steps" in [key.name for key in rest[4].members]


def test_the_bridge_is_told_of_every_row_key():
    keys = json.loads(bundle_files()["keys.json"])
    assert keys["fixed"] == ["toolName"]
    assert {*keys["live"], "toolName"} == Config.model_json_schema()["properties"].keys()
