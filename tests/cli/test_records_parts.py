"""Ages, and which long-result files a prune takes."""

import os
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.cli.ages import duration, moment_ago
from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.core.life.task import Task
from dsh_subagent_templates.service.offline import prune_runs
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.runs import RunRecord
from dsh_subagent_templates.store.transaction import atomically
from tests.stage import template

SPEC = Spec(template=Template.model_validate(template("plain")), root="/", cwd="/", rights=Rights())


@pytest.mark.parametrize(("age", "seconds"), [("90s", 90), ("1.5h", 5400), (" 30 days", 2_592_000), ("2w", 1_209_600)])
def test_an_age_is_read(age, seconds):
    assert time.time() - seconds <= moment_ago("--since", age) <= time.time() - seconds


@pytest.mark.parametrize("age", ["30", "1M", "1 month", "d", "1d2h", "nand", "1e3s"])
def test_an_age_that_could_be_misread_is_refused(age):
    with pytest.raises(CallError, match="such as 30d"):
        moment_ago("--older-than", age)


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(0, 1e8))
def test_a_duration_reads_back_as_about_the_same_time(seconds):
    sizes = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
    parts = duration(seconds).split()
    assert abs(sum(float(part[:-1]) * sizes[part[-1]] for part in parts) - seconds) <= sizes[parts[-1][-1]]


async def test_a_long_result_goes_with_its_run_unless_a_run_that_stays_may_have_it(tmp_path):
    written = {"old only": 1000, "shared": 1000, "earlier answer of old": 1000, "earlier answer of kept": 3000}
    with closing(await Store.open(tmp_path)) as store:
        async with atomically(store.sql):
            store.runs.add(RunRecord("old", "session", "", "/", 900, active_at=1100))
            store.runs.add(RunRecord("kept", "session", "", "/", 2000, active_at=9000))
            for number, (top, text) in enumerate([("old", "old only"), ("old", "shared"), ("kept", "shared")]):
                store.children.add(Child(f"c{number}", (top,), f"c{number}", SPEC, SessionState.IDLE, 1000), None)
                store.tasks.put(f"c{number}", Task())
                store.tasks.put_report(f"c{number}", Report(outcome="completed", text=text), 1000)
        for text, at in written.items():
            os.utime(store.long_texts.save(text), (at, at))

        assert (await prune_runs(tmp_path, before=5000)).runs == ["old"]
        assert {path.read_text() for path in store.long_texts.files()} == {"shared", "earlier answer of kept"}
        assert store.totals.by_template()["plain"][0] == 1
