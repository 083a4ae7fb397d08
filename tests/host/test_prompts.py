"""What a child's request carries, with the starters."""

import json

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import template

pytestmark = pytest.mark.slow

WRITING = {"write", "edit"}
TEMPLATES = [template("insists", sandbox="read-only", toolFilter={"allow": ["write"]})]


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config={"templates": TEMPLATES, "starters": True, "noticeBatchMs": 0})


@pytest.fixture
def parent(shared_stage, host):
    return shared_stage.session(host)


def size(request):
    return len(json.dumps([request.body["tools"], request.system, [message.text for message in request.messages]]))


@pytest.mark.sampled
def test_an_explorer_costs_under_half_of_a_worker_and_siblings_differ_only_in_their_messages(parent):
    worker, one, other = (
        parent.start(f"{id_} {number}", id_).first_request
        for number, id_ in enumerate(("worker", "explorer", "explorer"))
    )

    assert size(one) < size(worker) / 2
    assert {"read", "glob", "grep"} < set(one.tools) and "bash" not in one.tools
    assert (one.body["tools"], one.system) == (other.body["tools"], other.system)


def test_no_child_is_told_of_a_tool_that_it_lacks(parent):
    top = parent.next_request()
    worker, explorer = (parent.start(id_, id_).first_request for id_ in ("worker", "explorer"))

    for words in ("create_goal", "workflow tool"):
        assert words in top.system and words not in worker.system
    for words in ("job_output", "bash result", "before editing", "Use present"):
        assert words in worker.system and words not in explorer.system
    assert "Use the grep tool" in explorer.system


def test_a_read_only_child_is_offered_the_writing_tools_only_once_a_person_lets_it_write(parent):
    child = parent.start("second look", "reviewer")
    assert "bash" in child.first_request.tools and WRITING.isdisjoint(child.first_request.tools)
    assert "write" in parent.start("stubborn", "insists").first_request.tools

    child.command("/permission workspace-write")

    assert set(child.next_request().tools) > WRITING
    child.call(Call("write", file_path="fixed.txt", content="Fixed."))
    assert (child.host.workspace / "fixed.txt").read_text() == "Fixed."


def test_an_explorer_keeps_the_shell_of_a_preset_that_has_no_other_way_to_read(shared_stage, host):
    parent = shared_stage.session(host, preset="minimal")

    assert "bash" in parent.start("look", "explorer").first_request.tools


@pytest.mark.sampled
def test_the_agent_of_a_run_pays_for_no_tool_that_needs_a_person(command, model):
    command("run", "Say hello.")

    [request] = model.requests
    assert {"exit_plan_mode", "create_goal"}.isdisjoint(request.tools) and "create_goal" not in request.system
    assert {"subagent", "bash", "workflow"} < set(request.tools)
