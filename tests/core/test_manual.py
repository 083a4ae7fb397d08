"""The manual's configuration examples are valid, and its tables match the product."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.core import dsh_tools, tool_names, wording
from dsh_subagent_templates.core.children.pools import Reading
from dsh_subagent_templates.core.children.usage import Tokens
from dsh_subagent_templates.core.config.models import Balance, Config, Template
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.life import states
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.messages.message import TRANSITIONS, Kind, Message, State

ROOT = Path(__file__).parents[2]
FILES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
PAGES = {str(p.relative_to(ROOT)): p.read_text("utf-8") for p in FILES}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.mark.parametrize("page", ["docs/configuration.md", "docs/pools.md"])
def test_the_rows_are_valid(page):
    rows = [row for block in blocks(page, "yaml") for row in YAML(typ="safe").load(block)]
    assert rows and all(row["id"] == "subagent-templates" and parse_config(row["config"]).templates for row in rows)


def test_the_balance_example_means_what_the_page_says():
    assert Reading.model_validate_json(blocks("docs/pools.md", "json")[0]).tightest().remaining == 3


@pytest.mark.parametrize(
    ("model", "page"),
    [(Config, "docs/configuration.md"), (Template, "docs/configuration.md"), (Balance, "docs/pools.md")],
)
def test_every_key_has_a_row(model, page):
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", PAGES[page], re.MULTILINE))
    assert model.model_json_schema()["properties"].keys() <= set(re.findall(r"`(\w+)`", first_cells))


def test_the_tools_page_shows_what_a_model_reads():
    page = PAGES["docs/tools.md"]
    facts = {"text": "Two faults: ...", "route": "deepseek-official/deepseek-flash", "seconds": 41.3}
    report = Report(outcome="completed", usage=Tokens(input=18_000, output=204), cost=0.0056, **facts)

    assert wording.render(Message("id", Kind.RESULT, "child", "parent", "api-review", report, 0)) in page
    assert all(f"`{name}`" in page for name in (*tool_names.MANAGING, *dsh_tools.NATIVE_CONTROLS))


def test_the_state_table_is_the_one_in_the_code():
    table = PAGES["docs/architecture.md"].split("## A message's life")[1].split("\n## ")[0]
    for state in State:
        moves = {f"{signal} → `{to}`" for (at, signal), to in TRANSITIONS.items() if at is state}
        [row] = (line for line in table.splitlines() if line.startswith(f"| `{state}` |"))
        assert set(row.split("|")[-2].strip().split("; ")) == (moves or {"final"})


def test_the_childs_states_are_those_in_the_code():
    table = PAGES["docs/architecture.md"].split("## A session's life")[1].split("\n## ")[0]

    assert re.findall(r"^\| `(.*?)` \|.*\| `(.*)` \|$", table, re.MULTILINE) == [
        (state, states.status(state)) for state in states.SessionState
    ]


@pytest.mark.parametrize("heading", ["## One delegation", "## One stop"])
def test_each_walk_through_names_real_files(heading):
    walk = PAGES["docs/architecture.md"].split(heading)[1].split("\n## ")[0]
    files = re.findall(r"`([\w/]+\.(?:py|mjs))`", walk)

    assert len(files) >= 6 and all(any((ROOT / "src").rglob(file)) for file in files)
