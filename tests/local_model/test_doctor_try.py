"""`doctor --try`, and what `doctor` says of windows and of SQLite."""

import json
import re
import sqlite3
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dsh_subagent_templates.cli import app
from dsh_subagent_templates.cli.doctor.sqlite_check import LEAST_SQLITE
from dsh_subagent_templates.testing import Call, Reply

REPORT = Call("report", word="ready")
ANSWERS = {
    "deepseek-flash": REPORT,
    "good": REPORT,
    "uncounted": Reply(REPORT, input_tokens=0, output_tokens=0),
    "unparsed": '<tool_call>\n{"name": "report", "arguments": {"word": "ready"}}\n</tool_call>',
    "chatty": "Ready!",
    "thinker": Reply("Hm", max_tokens=True),
    "locked": Reply("Wrong key", status=401),
}


@pytest.mark.slow
@pytest.mark.sampled
def test_each_route_in_use_gets_one_small_request_and_a_verdict(command, model):
    used = list(ANSWERS)[1:]
    templates = [{"id": it, "name": it, "description": it, "provider": "a", "model": it} for it in used]
    config = {"templates": templates, "pools": {"p": {"routes": [{"provider": "a", "model": "good"}]}}}
    rows = [*model.patch({"a": [*used, "unused"]}), {"id": "subagent-templates", "config": config}]
    rows[0]["config"]["providers"]["a"]["models"][used.index("chatty")]["contextWindow"] = 8192
    command.write_patch(json.dumps(rows))
    model.script = lambda request: ANSWERS[request.model]

    report = command("doctor", "--try", status=1).stdout

    assert [it.model for it in model.requests] == list(ANSWERS)
    assert all(len(json.dumps([it.system, it.text, it.body["tools"]])) < 500 for it in model.requests)
    for line in (
        "ok +request +deepseek-official/deepseek-flash calls tools and reports usage",
        "ok +request +a/good calls tools and reports usage",
        r"ok +request +a/uncounted calls tools \(",
        "warning +request +a/uncounted reports no usage",
        "error +request +a/unparsed: the model wrote a tool call as text.*--chat-template-file",
        "error +request +a/chatty did not call the tool.*Ready!",
        "warning +request +a/thinker used up the reply",
        "error +request +a/locked failed.*Wrong key",
        "error +route +a/chatty.*8,192 tokens cannot hold",
    ):
        assert re.search(f"^{line}", report, re.MULTILINE), report


def test_an_old_sqlite_is_an_error_and_the_readme_names_the_least(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    least = ".".join(map(str, LEAST_SQLITE))

    result = CliRunner().invoke(app, ["doctor", "--home", str(tmp_path)])

    assert result.exit_code == 1 and f"has 3.31.1, and {least} is the least" in result.stdout
    for name in ("README.md", "README.zh.md"):
        assert f"SQLite {least}" in (Path(__file__).parents[2] / name).read_text("utf-8")
