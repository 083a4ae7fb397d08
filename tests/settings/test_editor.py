"""The editor of patch files changes the lines that it must, and no others."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from dsh_subagent_templates.core.config.raw import same, walk
from dsh_subagent_templates.core.errors import ConfigError
from dsh_subagent_templates.files.patch import Expression, Patch, editing, saving
from tests.settings.by_hand import TEXTS, Writer, comments

ROW = "subagent-templates"
FILE = """\
# Mine.
- id: other
  config: {root: !!js dshHomePath('x')}

- id: subagent-templates
  config:
    maxDepth:   1   # enough
    stallSeconds:
    pools:
      cheap:   # by price
        routes: [{provider: a, model: x},  {provider: b, model: y}]
    templates:
    # The first.
    - id: one
      budget: &small {steps: 5}
      persona: |
        Be brief.
    # The second.
    - id: two
      budget: *small
    - {id: three, budget: *small}
"""


def edited(text, change):
    patch = Patch(text, Path("patch.yml"))
    config = patch.config(ROW)
    change(config)
    patch.set_config(ROW, config)
    return patch.text


ONE = FILE[FILE.index("    # The first.") : FILE.index("    # The second.")]
TWO = FILE[FILE.index("    # The second.") : FILE.index("    - {id: three")]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("change", "replacements"),
    [
        (lambda c: c.update(maxDepth=3), {"  1   #": "  3   #"}),
        (lambda c: c.update(stallSeconds=9), {"stallSeconds:": "stallSeconds: 9"}),
        (
            lambda c: c.update(maxDepth={"a": "b\nc"}),
            {"   1   # enough": "   # enough\n      a: |-\n        b\n        c"},
        ),
        (lambda c: c["pools"].update(dear=c["pools"].pop("cheap")), {"cheap:": "dear:"}),
        (lambda c: c["pools"]["cheap"]["routes"].pop(), {",  {provider: b, model: y}]": "]"}),
        (lambda c: c["templates"][0].update(persona="Short."), {"|\n        Be brief.": "Short."}),
        (lambda c: c["templates"][1]["budget"].update(steps=6), {"budget: *small\n": "budget:\n        steps: 6\n"}),
        (
            lambda c: c["templates"][0]["budget"].update(steps=6),
            {"&small {steps: 5}": "{steps: 6}", "*small\n": "&small {steps: 5}\n"},
        ),
        (
            lambda c: c["templates"].insert(0, c["templates"].pop(1)),
            {ONE + TWO: TWO.replace("*small", "&small {steps: 5}") + ONE.replace("&small ", "")},
        ),
        (
            lambda c: c["templates"].append({"id": "4", "verify": ["make", "a b"]}),
            {"*small}\n": "*small}\n    - id: '4'\n      verify: [make, a b]\n"},
        ),
    ],
)
def test_an_edit_reads_as_if_made_by_hand(change, replacements, newline):
    expected = FILE
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    assert edited(FILE.replace("\n", newline), change) == expected.replace("\n", newline)


COMMENTED = """\
- id: subagent-templates
  config:
    persona: |
      # No comment.
    pools:   # by price
      # The only one.
      cheap:
        routes: [   # in order
          {provider: a, model: "x # y"}]   # same
    templates:
      - id: one   # same
        # As the team calls it.
        name: One
        description: First.   # short
"""
POOLS = COMMENTED[COMMENTED.index("    pools:") : COMMENTED.index("    templates:")]


@pytest.mark.parametrize(
    ("change", "replacements"),
    [
        (lambda c: c.pop("pools"), {POOLS: "    # by price\n    # The only one.\n    # in order\n    # same\n"}),
        (
            lambda c: c.pop("templates"),
            {COMMENTED.partition(POOLS)[2]: "    # same\n    # As the team calls it.\n    # short\n"},
        ),
        (lambda c: c["templates"][0].pop("description"), {"description: First.   #": "#"}),
        (
            lambda c: c["templates"][0].update(id="two", name="Two", description="Second."),
            {"id: one": "id: two", "One": "Two", "First": "Second"},
        ),
    ],
)
def test_a_comment_stays_where_its_value_was(change, replacements):
    expected = COMMENTED
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    assert edited(COMMENTED, change) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# None yet.\n[]\n", "# None yet.\n- id: subagent-templates\n  config:\n    maxDepth: 2\n"),
        ("- id: x", "- id: x\n- id: subagent-templates\n  config:\n    maxDepth: 2"),
        ("- id: subagent-templates\n  config:\n", "- id: subagent-templates\n  config:\n    maxDepth: 2\n"),
        ("- insert: [{id: subagent-templates}]", "- insert: [{id: subagent-templates, config: {maxDepth: 2}}]"),
    ],
)
def test_a_row_or_its_config_is_added(before, after):
    assert edited(before, lambda config: config.update(maxDepth=2)) == after


def any_value(random, depth=0):
    kind = random.randrange(7 if depth < 3 else 4)
    if kind < 4:
        return random.choice([*TEXTS, "", "\n", "a\tb\x85", 1, 1.5, True, None, Expression("a ? 'b' : c")])
    items = [any_value(random, depth + 1) for _ in range(random.randrange(4))]
    return items if kind == 4 else dict(zip(random.sample("abcdef", len(items)), items, strict=True))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_any_change_to_any_layout_gives_the_wanted_meaning(seed):
    random = Random(seed)
    for _ in range(15):
        shared = {"k": [1, "plain"]}
        config = {key: {"x": [any_value(random), {**shared}], "y": any_value(random), "z": {**shared}} for key in "pq"}
        rows = [{"id": ROW, "config": config}, {"id": "after"}]
        text = Writer(random).write(rows) if random.random() < 0.8 else json.dumps(rows, indent=2)
        patch = Patch(text.rstrip() if random.random() < 0.2 else text, Path("patch.yml"))
        config = patch.config(ROW)
        for _ in range(random.randint(1, 4)):
            holder = random.choice([value for _, value in walk(config) if isinstance(value, dict | list)])
            keys = list(holder if isinstance(holder, dict) else range(len(holder)))
            if keys and random.random() < 0.4:
                del holder[random.choice(keys)]
            elif isinstance(holder, dict):
                holder[random.choice([*keys, "new key"])] = any_value(random)
            else:
                holder.append(copy.deepcopy(any_value(random)))
                random.shuffle(holder)
        try:
            patch.set_config(ROW, config)
        except ConfigError:
            pytest.fail(f"{text}\n{config}")
        assert same(Patch(patch.text, patch.file).config(ROW), config)
        assert comments(patch.text) == comments(text), f"{text}\n{patch.text}"


def test_a_link_and_the_mode_stay_and_nothing_is_left_behind(tmp_path):
    (real := tmp_path / "dotfiles.yml").write_text(FILE)
    real.chmod(0o600)
    (link := tmp_path / "cordis.patch.yml").symlink_to(real)
    with editing(link) as patch:
        patch.set_config("more", {"a": 1})
    assert real.read_text() == f"{FILE}- id: more\n  config:\n    a: 1\n" and real.stat().st_mode & 0o777 == 0o600
    assert link.is_symlink() and sorted(tmp_path.iterdir()) == [link, real]


def test_a_hand_edit_during_a_save_is_not_overwritten(tmp_path):
    (file := tmp_path / "cordis.patch.yml").write_text(FILE)
    with pytest.raises(ConfigError, match="try again"), editing(file) as patch:
        patch.set_config("more", {"a": 1})
        file.write_text("[]")
    assert file.read_text() == "[]"


def test_the_lock_of_dsh_is_respected_unless_its_holder_is_dead(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_WAIT_SECONDS", 0)
    file, lock = tmp_path / "cordis.patch.yml", tmp_path / "package.json.lock"
    lock.write_text(f"{os.getpid()}\n")
    with pytest.raises(ConfigError, match="another program"), editing(file):
        pass
    monkeypatch.undo()
    lock.write_bytes(subprocess.check_output([sys.executable, "-c", "import os; print(os.getpid())"]))
    with editing(file):
        assert lock.read_text() == f"{os.getpid()}\n"
    assert not lock.exists()
