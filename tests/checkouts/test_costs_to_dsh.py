"""DSH takes each checkout for a project. Past checkouts must not make it slower."""

from pathlib import Path

import pytest

from tests.checkouts.hosting import CONFIG, delete, finish
from tests.checkouts.repos import Repo

pytestmark = pytest.mark.slow


@pytest.mark.sampled(always=["sdk"])
@pytest.mark.parametrize("profile", ["sdk", "web"])
def test_a_past_checkout_is_neither_polled_for_skills_nor_searched_for_a_new_log(dsh, stage, tmp_path, profile):
    record = tmp_path / "costs.txt"
    row = {"id": "costs", "name": str(Path(__file__).with_name("costs.mjs")), "config": {"record": str(record)}}
    host = dsh(profile, config=CONFIG, rows=[{"insert": [row]}])
    Repo.init(host.workspace, {"a.txt": "a\n"})
    parent = stage.session(host)
    parent.next_request()

    def polled():
        lines = record.read_text().splitlines()
        return lines.count("polls") - lines.count("stops")

    before = polled()
    finish(parent, "first", "coder", "Done.")
    _, second = finish(parent, "second", "coder", "Done.")
    searched = {line for line in record.read_text().splitlines() if line.endswith(second.id)}
    assert len(searched) == 1
    assert polled() > before

    parent.call(delete("*"))

    host.wait_until(lambda: polled() == before)
