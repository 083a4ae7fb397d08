import pytest

from tests.settings.page import Page


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path)
