import os

import pytest

from tests.support.processes import scratch_env


@pytest.fixture(scope="module")
def scratch(tmp_path_factory, shared_model):
    """The API runs in this process, so this process gets the scratch environment and folder."""
    root = tmp_path_factory.mktemp("api")
    (root / "workspace").mkdir()
    env = {**scratch_env(root), **shared_model.env, "DSH_HOME": str(root / "home")}
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - env.keys() - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        for name, value in env.items():
            patch.setenv(name, value)
        patch.chdir(root / "workspace")
        yield root
