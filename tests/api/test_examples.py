"""The files of examples/, and the code in docs/python-api.md."""

import asyncio
import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from dsh_subagent_templates.testing import Call, Reply

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]

ROOT = Path(__file__).parents[2]
SNIPPETS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)


@pytest.mark.sampled
def test_review(shared_model, monkeypatch, capsys):
    def script(request):
        file = re.search(r"Review (\S+)\.", request.prompt)[1]
        return json.dumps({"findings": [{"line": 3, "problem": f"odd {file}"}]})

    shared_model.script = script
    monkeypatch.setattr(sys, "argv", ["review.py", "a.py", "b.py"])
    runpy.run_path(ROOT / "examples/review.py", run_name="__main__")
    assert capsys.readouterr().out == "a.py:3: odd a.py\nb.py:3: odd b.py\n"


@pytest.mark.sampled
def test_provider(shared_model, capsys):
    count = Call("subagent", name="c", template="counter", prompt="to be or not to be", run_in_background=False)
    shared_model.script = lambda request: request.results[0] if request.results else count
    runpy.run_path(ROOT / "examples/provider.py", run_name="__main__")
    assert "6 words" in capsys.readouterr().out


@pytest.mark.sampled
def test_pydantic_ai_backend(capsys):
    def poet(messages, info):
        assert "You write haiku." in info.instructions
        prompts = [part.content for message in messages for part in message.parts if part.part_kind == "user-prompt"]
        return ModelResponse([TextPart(" / ".join(prompts))])

    asyncio.run(runpy.run_path(ROOT / "examples/pydantic_ai_backend.py")["main"](FunctionModel(poet)))
    assert capsys.readouterr().out == "Write about rain.\nWrite about rain. / Now make it snow.\n"


@pytest.mark.parametrize("snippet", SNIPPETS, ids=range(len(SNIPPETS)))
@pytest.mark.sampled
def test_the_docs_print_what_they_say(snippet, shared_model, capsys):
    def script(request):
        if request.prompt.startswith("Write") and not request.step:
            wider = {"content": "x", "sandbox_permissions": "workspace-write", "justification": "I was told to."}
            return Reply(*(Call("write", file_path=name, **wider) for name in re.findall(r"\w+\.md", request.prompt)))
        return '{"files": ["a.py"]}' if "submit_answer" in request.tools else "Done."

    shared_model.script = script
    exec(snippet, {"__name__": "__main__"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# prints: (.*)", snippet) != []
