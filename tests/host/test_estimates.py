"""Requests that the provider did not count are in every cap, by an estimate that is marked as one."""

import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.stage import Gate, template

pytestmark = pytest.mark.slow

TEMPLATES = [
    template("capped", budget={"tokens": 1000}, provider="a", model="x"),
    template("roomy", budget={"tokens": 250_000}, provider="a", model="x"),
    template("searcher", budget={"tokens": 10_000}, toolFilter={"allow": ["web_search"]}),
]
TEMPLATES += [template("hurried", provider="a", model="x", budget={"seconds": 4})]
CONFIG = {"templates": TEMPLATES, "noticeBatchMs": 0, "treeBudget": {"tokens": 400_000}}


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config=CONFIG)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


def look(number, **usage):
    return Reply(Call("glob", pattern=f"*.{number}"), **usage)


def breaking():
    yield "Let me think"
    raise ConnectionResetError


def uncounted(count):
    return [look(number, input_tokens=0, output_tokens=0) for number in range(count)]


def test_a_server_that_sends_no_usage_switches_off_no_cap(parent, stage):
    child = parent.start("one", "capped", *uncounted(5))

    (report,) = parent.received(1)
    (request,) = stage.requests(child.prompt)
    tokens = int(report.split("; ~")[1].split()[0].replace(",", ""))
    assert "token budget of 1,000" in report and request.size / 4 < tokens < request.size


def test_streams_that_break_count_at_the_size_of_the_request(parent, stage):
    tries = [Reply(breaking()), Reply(breaking()), look(0, input_tokens=100_000)]
    child = parent.start("one", "roomy", *tries, look(1), "Done.")

    (report,) = parent.received(1)
    assert "token budget of 250,000" in report and "; ~300," in report and len(stage.requests(child.prompt)) == 3


def test_a_reply_that_is_cut_off_before_its_usage_comes_counts(parent, stage):
    child = parent.start("one", "hurried", Gate(saying="So far so"))

    (report,) = parent.received(1)
    (request,) = stage.requests(child.prompt)
    tokens = int(report.split("; ~")[1].split()[0].replace(",", ""))
    assert "So far so" in report and request.size / 4 < tokens < request.size


def test_the_request_behind_a_web_search_counts(parent, stage):
    child = parent.start("one", "searcher", Call("web_search", queries=["anything"]), "Done.")

    (report,) = parent.received(1)
    assert "token budget of 10,000" in report and "; ~22," in report and len(stage.requests(child.prompt)) == 1


def run_workflow(parent, stage, *replies):
    helper = stage.cue(*replies)
    parent.say(Call("workflow", script=f"return await agent({helper!r})", meta={"name": "w", "description": "W."}))
    parent.endings()
    return stage.requests(helper)


def test_the_agents_of_a_top_sessions_workflow_keep_to_the_tree_budget(parent, stage):
    assert len(run_workflow(parent, stage, *(look(number, input_tokens=250_000) for number in range(9)))) == 2


def test_they_keep_to_a_projects_tree_budget_too(host, stage, tmp_path):
    (tmp_path / ".dsh").mkdir()
    (tmp_path / ".dsh/subagents.yaml").write_text("treeBudget: {tokens: 100000}")
    parent = stage.session(host, cwd=str(tmp_path))
    assert len(run_workflow(parent, stage, *(look(number, input_tokens=60_000) for number in range(9)))) == 2


def test_the_web_search_of_a_workflows_agent_counts(parent, stage):
    search = Reply(Call("web_search", queries=["anything"]), input_tokens=390_000)

    assert len(run_workflow(parent, stage, search, "Done.")) == 1


def test_a_broken_stream_of_a_workflows_agent_counts(parent, stage):
    tries = [Reply(breaking()), look(0, input_tokens=399_500)]

    assert len(run_workflow(parent, stage, *tries, "Done.")) == 2


def test_retry_after_is_kept_on_a_route_whose_errors_carry_no_headers(parent, stage):
    child = parent.start("one", "roomy", Reply("Slow down.", status=429, retry_after=3), "Done.")

    (report,) = parent.received(1)
    refused, again = stage.requests(child.prompt)
    assert "finished.\nDone." in report and again.time - refused.time >= 3
