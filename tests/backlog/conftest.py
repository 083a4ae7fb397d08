from tests.checkouts.conftest import checkouts, repo, scratch, team  # noqa: F401
