"""The manual's examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.backends import Registry, Request
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.testing.conformance import check_provider
from tests.support import processes

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {name: (DOCS / f"{name}.md").read_text(encoding="utf-8") for name in ("backends", "providers")}


def blocks(page, kind):
    return re.findall(rf'^```{kind}(?: title="(.+?)")?\n(.*?)^```', PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.fixture
def examples(tmp_path, monkeypatch):
    for title, code in blocks("providers", "python"):
        (tmp_path / title).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in ("oracle", "chat"):
        sys.modules.pop(name, None)


def test_every_configuration_is_valid():
    documents = [YAML(typ="safe").load(text) for _, text in blocks("backends", "yaml")]
    assert len(documents) == 5
    for document in documents:
        config = parse_config(document[0]["config"] if isinstance(document, list) else document)
        assert config.backends and Registry().problems(config) == []


async def test_the_one_shot_example_answers_as_configured(examples):
    [(_, text)] = blocks("providers", "yaml")
    registry = Registry()
    registry.configure(parse_config(YAML(typ="safe").load(text)))
    run = await registry.start("oracle", Request(prompt="Ship it?"))
    assert (await run.result).text == "You asked: Ship it? Ask again later."


def test_the_conversation_example_conforms(examples):
    [(_, session)] = blocks("providers", "console")
    command, _, expected = session.partition("\n")
    env = processes.scratch_env(examples)
    assert subprocess.check_output([sys.executable, command.split()[-1]], cwd=examples, env=env).decode() == expected


@pytest.mark.parametrize(
    ("right", "wrong", "check"),
    [
        ("[request.persona, request.context]", "[request.context]", "answers"),
        ('reply["usage"]["completion_tokens"]', "0", "answers"),
        ("request.conversation_id or uuid.uuid4().hex", '"shared"', "keeps_children_apart"),
        ("request.conversation_id or ", "", "converses"),
        ("error=error.read().decode()", 'error="failed"', "converses"),
        ("persona=True", "persona=True, output_schema=True", "gives_structured_output"),
    ],
)
async def test_the_suite_catches_a_provider_that_breaks_a_promise(right, wrong, check):
    code, module = dict(blocks("providers", "python"))["chat.py"], {}
    assert right in code
    exec(code.replace(right, wrong), module)
    with pytest.raises(AssertionError, match=f"fails `{check}`"):
        await check_provider(lambda model, home: module["Chat"]("chat", f"{model.url}/chat/v1/chat/completions"))
