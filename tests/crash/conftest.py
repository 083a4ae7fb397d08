import pytest

from tests.stage import Stage


@pytest.fixture
def stage(model):
    stage = Stage(model)
    yield stage
    stage.close()


@pytest.fixture
def shared_stage(shared_model):
    stage = Stage(shared_model)
    yield stage
    stage.close()
