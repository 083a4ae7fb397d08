"""Takes a minute for each client, so it runs only when named: `pytest tests/mcp/default_timeouts.py`."""

import pytest

from tests.mcp.real_clients import CLIENTS
from tests.mcp.test_real_clients import play


@pytest.mark.parametrize("kind", CLIENTS)
def test_a_call_of_the_default_length_ends_before_the_clients_default_timeout(kind, tmp_path, model):
    assert "timed out" not in play(kind(tmp_path, model), "Still working")
