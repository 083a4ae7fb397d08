from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_line_names_a_test():
    lines = [line for line in (ROOT / "tests/exhaustive.txt").read_text().splitlines() if not line.startswith("#")]
    named = (line.partition("[")[0].split("::") for line in lines)

    assert lines and [test for file, test in named if f"def {test}(" not in (ROOT / file).read_text()] == []
