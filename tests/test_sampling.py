from pathlib import Path

from tests.sampling import SHARES

SUITE = """
import pytest

def test_guard(): ...

@pytest.mark.sampled(always=["kept"])
@pytest.mark.parametrize("case", ["kept", *range(20)])
def test_cases(case): ...
"""


def test_a_few_commits_in_a_row_run_each_sampled_test_once_and_the_others_every_time(pytester):
    pytester.makeini("[pytest]\nmarkers = sampled")
    pytester.makeconftest(Path(__file__).with_name("sampling.py").read_text())
    pytester.makepyfile(SUITE)

    def collected(*options):
        passed, _, _ = pytester.inline_run("-p", "no:asyncio", *options).listoutcomes()
        return [report.head_line for report in passed]

    shares = [name for commit in range(731, 731 + SHARES) for name in collected(f"--share={commit}")]

    assert len(collected()) == 22
    assert {name: shares.count(name) for name in collected()} == {
        "test_guard": SHARES,
        "test_cases[kept]": SHARES,
        **{f"test_cases[{case}]": 1 for case in range(20)},
    }
