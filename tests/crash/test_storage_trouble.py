"""A database that is locked, full, damaged or newer."""

import resource
import sqlite3
from contextlib import closing

import pytest

from dsh_subagent_templates.store import Store
from tests.crash.faults import CONFIG, settle
from tests.stage import Gate

pytestmark = pytest.mark.slow


@pytest.mark.sampled
def test_a_locked_database_refuses_calls_and_loses_nothing(dsh, stage):
    host = dsh(config=CONFIG)
    parent, gate = stage.session(host), Gate("the answer")
    parent.start("one", "plain", gate)

    with closing(sqlite3.connect(Store.path(host.home), isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        gate.open()
        refused = parent.begin(stage.delegate("two", "plain"))
        assert "subagent" in stage.session(host).next_request().tools
        assert "is locked by another program" in refused()[0]

    assert "the answer" in parent.received(1)[0]
    assert settle(parent).faults == {} and parent.statuses() == {"one": "idle"}


def test_a_full_disk_refuses_calls_and_loses_nothing(dsh, stage):
    host = dsh(config=CONFIG)
    parent, gate = stage.session(host), Gate("the answer")
    child = parent.start("one", "plain", gate)
    # The kernel now refuses every write of this process to a file, as it does on a full disk.
    limits = resource.prlimit(host.sidecar_pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    gate.open()
    child.endings()

    assert "disk is not full" in parent.call(stage.delegate("two", "plain"))
    assert "Plain." in child.next_request().system
    resource.prlimit(host.sidecar_pid, resource.RLIMIT_FSIZE, limits)
    assert "the answer" in parent.received(2)[0]
    assert settle(parent).faults == {} and parent.statuses() == {"one": "idle"}


@pytest.mark.parametrize("cause", ["newer than this release", "is damaged"])
@pytest.mark.sampled
def test_a_database_that_cannot_be_used_is_left_alone_and_dsh_goes_on(dsh, stage, cause):
    host = dsh("sdk", config=CONFIG, start=False)
    path = Store.path(host.home)
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    if cause == "is damaged":
        path.write_bytes(b"not a database" * 1000)
    before = path.read_bytes()

    assert "bash" in stage.session(host.start()).next_request().tools
    assert cause in host.stderr and str(path) in host.stderr
    assert path.read_bytes() == before
