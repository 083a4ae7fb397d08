"""What the manual says of the clients' own defaults. It takes minutes, so it runs only when it is named."""

import re

import pytest

from tests.mcp.real_clients import CLIENTS
from tests.mcp.test_real_clients import is_early, play


@pytest.mark.parametrize("kind", CLIENTS)
def test_a_call_of_the_default_length_ends_before_the_clients_default_timeout(kind, tmp_path, model):
    assert "timed out" not in play(kind(tmp_path, model), "Still working")


@pytest.mark.parametrize("kind", CLIENTS)
def test_with_nothing_approved_the_tools_arrive_and_an_unattended_run_starts_no_child(kind, tmp_path, model):
    client = kind(tmp_path, model)
    delegation = client.call("subagent", name="a", template="explorer", prompt="Task.", run_in_background=False)

    def script(request):
        return delegation if is_early(request) else "Refused."

    model.script = script
    assert "Refused." in client.run("Delegate.", approved=False)
    assert re.search("approval|permission", client.results()[-1]) and all(map(client.is_parent, model.requests))
