"""`--share N` runs a part of the tests marked `sampled`, and all of the others. Without it every test runs."""

import zlib

import pytest

SHARES = 12


def is_in_share(test_id, share):
    """Each test is in exactly one of any `SHARES` numbers in a row."""
    return (zlib.crc32(test_id.encode()) + share) % SHARES == 0


def pytest_addoption(parser):
    parser.addoption("--share", type=int, help="which share of the sampled tests to run: any number")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    share = config.getoption("share")
    if share is None:
        return
    left_out = {item for item in items if _is_sampled(item) and not is_in_share(item.nodeid, share)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _is_sampled(item):
    """`always` has parts of the ids of the cases that are in every share."""
    mark, case = item.get_closest_marker("sampled"), item.name.removeprefix(item.originalname)
    return mark is not None and not any(part in case for part in mark.kwargs.get("always", ()))
