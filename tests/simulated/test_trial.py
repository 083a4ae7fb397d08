"""The settings page's Try button, when the trial does not complete."""

import contextlib

import pytest

from dsh_subagent_templates.testing import Call
from tests.simulated.host import SimulatedDsh
from tests.stage import template

pytestmark = pytest.mark.usefixtures("simulation")


@pytest.mark.parametrize(("wanted", "cause"), [("short", "step budget of 1"), ("absent", "absent")])
def test_a_trial_that_does_not_complete_says_why(tmp_path, wanted, cause):
    async def model(_):
        return Call("glob")

    config = {"templates": [template("short", budget={"steps": 1})]}
    route = {"provider": "deepseek-official", "model": "deepseek-flash"}
    with contextlib.closing(SimulatedDsh(tmp_path, model, config).start()) as host:
        trial = host.panel(action="settings-try", template=wanted, task="Go.", project=str(tmp_path), route=route)

    assert not trial["completed"]
    assert cause in trial["cause"]
