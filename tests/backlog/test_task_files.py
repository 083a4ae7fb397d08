"""Task files are read as people write them, or refused with the line and the remedy."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from dsh_subagent_templates.core.backlog.tasks import commands_of
from dsh_subagent_templates.core.errors import CallError, ConfigError
from dsh_subagent_templates.files.task_files import parse_tasks

GUIDE = Path(__file__).parents[2] / "docs/backlog.md"
TODO = """\
---
tags:
- no task
---
# Tonight

Some words of introduction.

- [ ] Port the parser
  Keep its errors.

  - [x] a detail that is done
  ```sh
  - no task
  ```
- [x] Done already
  - with a detail
- ~~Dropped~~
* A line that is
wrapped
- [ ]

<!--
- commented out
-->
```
- an example
```
* * *
## Later
1. Numbered
  - indented less than CommonMark wants
2) [x](http://example.invalid) is a link
-No space
"""
PROMPTS = [
    "Port the parser\nKeep its errors.\n\n- [x] a detail that is done\n```sh\n- no task\n```",
    "A line that is\nwrapped",
    "Numbered\n- indented less than CommonMark wants",
    "[x](http://example.invalid) is a link",
    "No space",
]


def read(text, name="TODO.md", prompt=None):
    return parse_tasks(text if isinstance(text, bytes) else text.encode(), name, prompt)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n"])
def test_markdown_gives_a_task_for_each_open_item_at_the_top(encoding, ending):
    tasks = read(TODO.replace("\n", ending).encode(encoding))
    assert [task.prompt for task in tasks] == PROMPTS
    assert [task.id for task in tasks[:2]] == ["port-the-parser", "a-line-that-is"]


@pytest.mark.parametrize("seed", range(30))
def test_any_bullets_and_indentation_give_the_same_tasks(seed):
    random, lines, wanted = Random(seed), [], []
    margin, step = random.choice(["", " ", "    "]), random.choice(["  ", "   ", "    ", "\t", "\xa0\xa0"])
    for number in range(8):
        bullet, box = (
            random.choice(["-", "*", "+", "•", f"{number}.", f"{number})"]),
            random.choice(["", "[ ] ", "[X] "]),
        )
        details = random.sample(["- one", "more words", "1. first"], random.randint(0, 3))
        margin = "" if step == "\t" else margin
        lines += [f"{margin}{bullet} {box}Task {number}", *(margin + step + it for it in details)]
        lines += random.choice([[], [""], ["", f"{margin}## Heading"]])
        wanted += ["\n".join([f"Task {number}", *details])] * (box != "[X] ")
    assert [task.prompt for task in read("\n".join(lines))] == wanted


def test_items_that_start_alike_get_ids_of_their_own_and_all_ticked_is_no_error():
    assert [task.id for task in read("- Fix it\n  a\n- Fix it\n  b\n- 修复")] == ["fix-it", "fix-it-2", "修复"]
    assert read("- [x] Done") == []


@pytest.mark.parametrize("text", ["-\xa0[\xa0]\xa0Add\xa0café", "- Add cafe\u0301", "\x1b[31m- Add café\x1b[0m"])
def test_what_looks_the_same_is_the_same_task(text):
    [task], [plain] = read(text), read("- Add café")
    assert (task.id, task.digest) == (plain.id, plain.digest)


@pytest.mark.parametrize("name", ["tasks.yaml", "standard input"])
def test_yaml_keeps_values_as_they_are_written(name):
    text = """\
- {id: 1.10, prompt: no, verify: pytest -q "a b", protect: []}
- id: 007  # a comment
  prompt: |
    Two
    lines
  after: 1.10
  template:
  verify: cd app && make
"""
    first, second = read(text, name)
    assert (first.id, first.prompt, second.id, second.prompt) == ("1.10", "no", "007", "Two\nlines")
    assert (second.after, second.template) == (["1.10"], None)
    assert commands_of([first, second]) == {
        "1.10: verify": ["pytest", "-q", "a b"],
        "1.10: protect": [],
        "007: verify": ["sh", "-c", "cd app && make"],
    }


def test_json_may_be_indented_with_tabs_and_escape_its_characters():
    text = json.dumps({"tasks": [{"id": 1, "prompt": "Add 🎁", "after": None}]}, indent="\t")
    assert [(task.id, task.prompt) for task in read(text, "tasks.json")] == [("1", "Add 🎁")]


def test_each_line_takes_the_place_of_the_braces():
    tasks = read("a.py\r\n\n  - {b}.py \n", "files.yaml", "Port {} and {}, not {x}")
    assert [(task.id, task.prompt) for task in tasks] == [
        ("a.py", "Port a.py and a.py, not {x}"),
        ("- {b}.py", "Port - {b}.py and - {b}.py, not {x}"),
    ]
    with pytest.raises(CallError, match="where each line is to go"):
        read("a.py", prompt="Port it")


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.md", "", "a.md: has no tasks"),
        ("a.md", "# Title\nPlain lines\n", "give `--prompt`"),
        ("a.md", "- One\n- Two\n- One\n", 'a.md:3: the task "One" is repeated'),
        ("a.md", b"- One\n- caf\xe9", "a.md:2: is not UTF-8"),
        ("a.yml", "# Nothing\n", "has no tasks"),
        ("a.yml", "- {id: a, prompt: A}\n- {id: a, prompt: B}", 'a.yml:2: the id "a" is repeated'),
        ("a.yml", "- {id: parser, prompt: A}\n- {prompt: B, after: [parsr]}", 'a.yml:2: after: .*mean "parser"'),
        ("a.yml", "- {id: a, prompt: A, after: b}\n- {id: b, prompt: B, after: a}", 'cycle.*"a" after "b" after "a"'),
        ("a.yml", "- {id: a, prompt: A, after: a}", "cycle"),
        ("a.yml", "- {id: a, promt: A}", "promt: .*`prompt`"),
        ("a.yml", "- id: a\n  prompt: A\n  id: b\n  prompt: B", "a.yml:3: this task has `id` twice"),
        ("a.yml", "- id: a\n  prompt: Fix bug #12 too", "a.yml:2: YAML would drop"),
        ("a.yml", "- id: a\n  prompt: Fix: this", "a.yml:2: is not valid YAML.*in quotes"),
        ("a.yml", "id: a\nprompt: A", "is not a list"),
        ("a.yml", "- {prompt: A, verify: [make, '&&', make]}", "as one text"),
        ("a.yml", "- {prompt: A, verify: ' '}", "verify"),
        ("a.yml", "- &a [*a]", "a text is wanted"),
        pytest.param("a.yml", "- " * 5000, "nested too deep", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(name, text, error):
    with pytest.raises(ConfigError, match=error):
        read(text, name)


def test_the_lists_in_the_guide_mean_what_it_says():
    blocks = dict(re.findall(r"```(markdown|yaml)\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    assert [task.prompt.count("\n") for task in read(blocks["markdown"])] == [0, 1]
    assert [task.after for task in read(blocks["yaml"], "tasks.yaml")] == [[], ["schema"], ["api"]]
