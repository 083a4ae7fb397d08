import contextlib

import pytest

from tests.simulated import sidecar
from tests.simulated.machine import Machine


@pytest.fixture
def simulation(monkeypatch):
    sidecar.install(monkeypatch)


@pytest.fixture
def machine(simulation, tmp_path):
    def start(config=(), **replies):
        host = stack.enter_context(contextlib.closing(Machine(tmp_path, replies, config).start()))
        if "top" in replies:
            host.top = host.create_session()
            host.prompt(host.top, "top")
        return host

    with contextlib.ExitStack() as stack:
        yield start
