import signal
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from dsh_subagent_templates.testing import ScriptedModel
from tests.stage import Stage
from tests.support import Dsh
from tests.support.command import Command

# Node keeps compiled code there, which takes a tenth off each start of the web profile.
_QUICK_START = {"NODE_COMPILE_CACHE": str(Path(sys.prefix, "node-cache"))}

# Under `nohup` or a script's `&` these are ignored, and every process that a test signals would inherit that.
for _number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


class _Unhurried(ScriptedModel):
    """A child's request leaves before its parent's next, so an instant answer would often land in that very step.

    Tests that want it there hold the parent with a gate.
    """

    def _answer(self, request):
        reply = super()._answer(request)
        if request.step == 0 and "ask_parent" in request.tools:
            time.sleep(0.15)
        return reply


@pytest.fixture
def model():
    with _Unhurried() as model:
        yield model


@pytest.fixture(scope="module")
def shared_model():
    with _Unhurried() as model:
        yield model


@pytest.fixture
def stage(model):
    with closing(Stage(model)) as stage:
        yield stage


@pytest.fixture
def shared_stage(shared_model):
    with closing(Stage(shared_model)) as stage:
        yield stage


@pytest.fixture
def command(tmp_path, model):
    """Runs `dsh-subagents`, on the same home as `dsh`."""
    return Command(tmp_path, model)


def _hosts(root, model):
    with ExitStack() as stack:

        def make(profile="web", *, start=True, env=(), **options):
            host = Dsh(root, model, profile, env=_QUICK_START | dict(env or ()), **options)
            stack.callback(host.close)
            stack.callback(lambda: host.process and print(f"DSH's stderr:\n{host.stderr}"))
            return host.start() if start and profile != "headless" else host

        yield make


@pytest.fixture
def dsh(tmp_path, model):
    """Makes and starts hosts, which share one home. A headless one waits for `start(task)`."""
    yield from _hosts(tmp_path, model)


@pytest.fixture(scope="module")
def shared_dsh(tmp_path_factory, shared_model):
    """The same for a whole module, on `shared_model`."""
    yield from _hosts(tmp_path_factory.mktemp("shared"), shared_model)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report
