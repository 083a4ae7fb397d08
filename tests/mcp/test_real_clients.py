"""Claude Code and Codex delegate through the server, as the manual sets it up."""

import re
import threading
import time

import pytest

from dsh_subagent_templates.testing import Reply
from tests.mcp.real_clients import CLIENTS

pytestmark = pytest.mark.slow
NAMES = ["logs", "tests", "builds"]


def is_early(request):
    """On a busy machine the server can take longer to start than a client holds back its first request."""
    if missing := re.search("No such tool|unsupported call", request.new_text):
        time.sleep(1)
    return request.step == 0 or (missing and request.step < 60)


def play(client, released_by, seconds=None):
    """The parent starts three children and waits until none works. The last ends once a result says `released_by`."""
    began, release, outlasted = threading.Event(), threading.Event(), []

    def script(request):
        if not client.is_parent(request):
            assert request.headers["x-api-key"] == "the-users-key"
            if request.prompt == NAMES[-1]:
                began.set()
                release.wait(200)
            return f"All about {request.prompt}. " + "And more. " * 1500 + f"So much for {request.prompt}."
        if is_early(request):
            order = {"template": "explorer", "run_in_background": True}
            return Reply(*(client.call("subagent", name=name, prompt=name, **order) for name in NAMES))
        if "None of your subagents is working" in request.new_text or request.step > 100:
            return "All three are done."
        if released_by in request.new_text and outlasted:
            threading.Timer(1, release.set).start()  # while the next wait is open
        if began.is_set():
            outlasted.append(request.step)
        return client.call("wait_subagents")

    client.model.script = script
    try:
        assert "All three are done." in client.run("Find out three things.", seconds)
    finally:
        release.set()
    said = "\n".join(client.results())
    assert [said.count(f"All about {name}.") for name in NAMES] == [1, 1, 1], said
    assert "truncated" not in said and released_by in said
    assert sorted(it.prompt for it in client.model.requests if not client.is_parent(it)) == sorted(NAMES)
    return said


@pytest.mark.parametrize("kind", CLIENTS)
@pytest.mark.sampled(always=["ClaudeCode"])
def test_every_result_comes_once_though_a_child_outlasts_the_clients_timeout(kind, tmp_path, model):
    play(kind(tmp_path, model), "timed out", seconds=3)
