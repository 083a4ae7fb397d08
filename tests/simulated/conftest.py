import pytest

from tests.simulated import sidecar


@pytest.fixture
def simulation(monkeypatch):
    sidecar.install(monkeypatch)
