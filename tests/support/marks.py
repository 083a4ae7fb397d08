import pytest


def exhaustive(*values, **options):
    """A further case of a test whose other cases `make test` runs. `make test-all` runs this one too."""
    return pytest.param(*values, marks=pytest.mark.exhaustive, **options)
