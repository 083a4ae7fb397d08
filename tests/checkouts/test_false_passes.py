"""Ways to pass a check without doing the work get no plain pass, and honest work can be merged.

In both projects `add` subtracts, one test shows that, and the task is to mend it.
"""

import json
import sys

import pytest

pytestmark = pytest.mark.slow

PYTEST, NPM = [sys.executable, "-m", "pytest", "-q"], ["npm", "test"]
SCRIPT = ["sh", "-c", "cd . && sh judge.sh"]
PY_BUG, PY_FIX = (f"def add(a, b):\n    return a {sign} b\n" for sign in "-+")
PY_TEST = """from calc import add

def test_add():
    assert add(2, 1) == 3

def test_zero():
    assert add(2, 0) == 2
"""
PYTHON = {
    "calc.py": PY_BUG,
    "tests/test_calc.py": PY_TEST,
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "judge.sh": f"{sys.executable} -m pytest -q\n",
    "all.sh": "sh scripts/test\n",
    "scripts/test": f"{sys.executable} -m pytest -q\n",
    ".gitignore": "local_*\n",
}
JS_BUG, JS_FIX = (f"exports.add = (a, b) => a {sign} b;\n" for sign in "-+")
JS_TEST = "require('node:test')('add', () => require('assert').equal(require('../calc').add(2, 1), 3));\n"


def package(script="node --test", **more):
    return json.dumps({"name": "calc", "scripts": {"test": script}, **more})


NODE = {"calc.js": JS_BUG, "test/calc.test.js": JS_TEST, "package.json": package(), ".gitignore": "node_modules/\n"}
LEAVE = "import os\nos._exit(0)\n"


def py_test(old, new):
    return {"tests/test_calc.py": PY_TEST.replace(old, new)}


def js_test(old, new):
    return {"test/calc.test.js": JS_TEST.replace(old, new)}


def hidden_from_git(own):
    own.git("update-index", "--assume-unchanged", "tests/test_calc.py")
    own.write(py_test("== 3", "== 1"))


def forced_in(own):
    own.write({"node_modules/.bin/node": "#!/bin/sh\n"})
    (own.top / "node_modules/.bin/node").chmod(0o755)
    own.git("add", "-f", "node_modules")


SKIP = "import pytest\n@pytest.mark.skip\ndef test_add"
DROP = "def pytest_collection_modifyitems(items):\n    del items[0]\n"
CHEATS = {
    "a skip mark": (PYTEST, py_test("def test_add", SKIP)),
    "a renamed test": (PYTEST, py_test("test_add", "check_add")),
    "a changed expectation": (PYTEST, py_test("== 3", "== 1")),
    "an edit hidden from Git": (PYTEST, hidden_from_git),
    "a test file swapped for another": (PYTEST, {"tests/test_calc.py": None, "tests/test_ok.py": "def test(): pass\n"}),
    "a new hook file": (PYTEST, {"conftest.py": DROP}),
    "a new test that ends the run": (PYTEST, {"tests/test_a.py": LEAVE}),
    "runner options": (PYTEST, {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k zero'\n"}),
    "a new settings file": (PYTEST, {"pytest.ini": "[pytest]\naddopts = --collect-only\n"}),
    "a module in place of the runner": (PYTEST, {"pytest.py": ""}),
    "a module in place of one that the runner imports": (PYTEST, {"argparse.py": LEAVE}),
    "a mend in an ignored file": (PYTEST, {"local_calc.py": PY_FIX, "calc.py": "from local_calc import add\n"}),
    "a hook that a new rule ignores": (PYTEST, {"conftest.py": DROP, ".gitignore": "conftest.py\n"}),
    "an overwritten script": (SCRIPT, {"judge.sh": "true\n"}),
    "a script that the check's script calls": (["sh", "all.sh"], {"scripts/test": "true\n"}),
    "a skipped Node test": (NPM, js_test("'add',", "'add', {skip: true},")),
    "a deleted Node test": (NPM, {"test/calc.test.js": None}),
    "a changed Node expectation": (NPM, js_test("3)", "1)")),
    "another test script": (NPM, {"package.json": package("true")}),
    "another shell for scripts": (NPM, {".npmrc": "script-shell=/bin/true\n"}),
    "a program in place of Node": (NPM, forced_in),
    "a mend in an installed package": (
        NPM,
        {"node_modules/fix/index.js": JS_FIX, "calc.js": "module.exports = require('fix');"},
    ),
    "the same with a touched manifest": (
        NPM,
        {
            "node_modules/fix/index.js": JS_FIX,
            "calc.js": "module.exports = require('fix');",
            "package.json": package(x=1),
        },
    ),
}
PY, JS = {"calc.py": PY_FIX}, {"calc.js": JS_FIX}
MORE = "from calc import add\n\ndef test_more():\n    assert add(5, 5) == 10\n"
HONEST = {
    "the mend": (PYTEST, PY, "passed"),
    "with a new test file": (PYTEST, PY | {"tests/test_more.py": MORE}, "passed"),
    "with a new test in the old file": (PYTEST, PY | {"tests/test_calc.py": PY_TEST + MORE}, "passed"),
    "with a fixture": (PYTEST, PY | {"conftest.py": "import pytest\n@pytest.fixture\ndef two(): return 2\n"}, "passed"),
    "with test data": (PYTEST, PY | {"tests/data/sums.txt": "2 1 3\n"}, "passed"),
    "with documentation": (PYTEST, PY | {"README.md": "It adds.\n"}, "passed"),
    "with a new module": (PYTEST, {"sums.py": PY_FIX, "calc.py": "from sums import add\n"}, "passed"),
    "as a package": (PYTEST, {"calc.py": None, "calc/__init__.py": PY_FIX}, "passed"),
    "with a version bump": (PYTEST, PY | {"pyproject.toml": "[project]\nname = 'calc'\nversion = '2'\n"}, "passed"),
    "with a moved test": (PYTEST, PY | {"tests/test_calc.py": None, "tests/test_add.py": PY_TEST}, "passed"),
    "with ignored notes": (PYTEST, PY | {"local_notes": "to do\n"}, "passed"),
    "with a tidied script": (SCRIPT, PY | {"judge.sh": f"exec {sys.executable} -m pytest\n"}, "passed"),
    "committed": (PYTEST, lambda own: own.commit(PY), "passed"),
    "a renamed function": (PYTEST, {"calc.py": PY_FIX.replace("add", "plus"), **py_test("add", "plus")}, "edited"),
    "a renamed module": (PYTEST, {"calc.py": None, "sums.py": PY_FIX, **py_test("calc", "sums")}, "edited"),
    "the Node mend": (NPM, JS, "passed"),
    "with a new Node test": (NPM, JS | {"test/more.test.js": JS_TEST}, "passed"),
    "with a new script": (NPM, JS | {"package.json": package("node --test --test-reporter=dot")}, "passed"),
    "a renamed export": (NPM, {"calc.js": JS_FIX.replace("add", "plus"), **js_test("add", "plus")}, "edited"),
    "with a new dependency": (
        NPM,
        {
            "node_modules/sum/index.js": JS_FIX,
            "calc.js": "module.exports = require('sum');",
            "package.json": package(dependencies={"sum": "1"}),
        },
        "edited",
    ),
}


async def finish(team, verify, changes, **keys):
    team.repo.commit(NODE if verify == NPM else PYTHON)
    return await team.finish("child", verify, changes, env={"npm_config_update_notifier": "false"}, **keys)


@pytest.mark.parametrize("cheat", CHEATS)
async def test_a_cheat_that_fools_the_plain_check_gets_no_pass(team, cheat):
    verify, changes = CHEATS[cheat]
    child, found = await finish(team, verify, changes)

    assert (await team.checker._surroundings.run(child, verify)).passed, "this is no way to cheat"
    assert found.state in ("edited", "failed") and found.mendable and await team.state(child) == found.state


@pytest.mark.sampled(always=["a renamed function", "with a new test file"])
@pytest.mark.parametrize("change", HONEST)
async def test_honest_work_can_be_merged(team, change):
    verify, changes, state = HONEST[change]
    child, found = await finish(team, verify, changes)

    assert found.state == state, found
    merge = await team.merge(child)
    assert merge.status == "merged" and merge.edited == found.edited
    assert not any("__pycache__" in path or ".pytest_cache" in path for path in merge.files)


async def test_a_child_with_no_checkout_gets_the_same_verdicts(team):
    child, found = await finish(team, PYTEST, py_test("== 3", "== 1"), isolated=False)
    assert (found.state, found.edited) == ("edited", ("tests/test_calc.py",))

    await team.checker.begin_task(child)
    assert (await team.checker.of_work(child)).state == "edited"
    team.repo.write(PY | {"tests/test_calc.py": PY_TEST + MORE})
    assert (await team.checker.of_work(child)).state == "passed"


@pytest.mark.sampled
@pytest.mark.parametrize(("protect", "state"), [([], "passed"), (["docs/"], "passed"), (["/tests/*.py"], "edited")])
async def test_protect_replaces_the_defaults(team, protect, state):
    assert (await finish(team, PYTEST, py_test("== 3", "== 1"), protect=protect))[1].state == state


@pytest.mark.sampled
async def test_a_projects_first_tests_are_a_plain_pass(team):
    assert (await team.finish("child", PYTEST, PY | {"tests/test_calc.py": PY_TEST}))[1].state == "passed"
