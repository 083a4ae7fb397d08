"""What commands in a checkout run and can change, with layers under bubblewrap and with copies under Landlock."""

import asyncio
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import Checkout, installed_copies
from dsh_subagent_templates.sandbox import Machine, Policy, View, views
from tests.checkouts import layouts
from tests.checkouts.layouts import COMMANDS, SITE, change_to
from tests.checkouts.repos import Repo
from tests.sandbox.test_confining import MACHINES
from tests.support import wait_until

LIBRARY = f".venv/{SITE}/library.py"
EVERY_COMMAND = "; ".join(f"({command})" for command in COMMANDS.values())


@dataclass
class Child:
    machine: Machine
    checkout: Checkout
    own: Path

    def start(self, script, mode="workspace-write", **env):
        policy = Policy(mode, self.checkout.root, own=self.own, view=self.checkout.view)
        command = self.machine.confine(policy, ["bash", "-ec", script])
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | env
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.checkout.root, env=env, text=True, **pipes)

    def sh(self, script, *, works=True, **options):
        with self.start(script, **options) as process:
            output = process.communicate(timeout=120)[0]
        assert (process.returncode == 0) == works, output
        return output.split()


@pytest.fixture
def project(scratch, monkeypatch):
    Repo(scratch).write({"home/.cache/tool/warm": "users\n"})
    monkeypatch.setenv("HOME", str(scratch / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return layouts.project(scratch / "shop")


@pytest.fixture(params=["bubblewrap", "landlock"])
def machine(request):
    return MACHINES[request.param]


@pytest.fixture
def child_of(machine, checkouts, scratch):
    async def child_of(top, name="child"):
        checkout = checkouts.of(name)
        await checkout.create(top)
        await checkout.provide(layered=machine.mounts)
        views.make_own_folder(scratch / "own" / name, in_checkout=True)
        return Child(machine, checkout, scratch / "own" / name)

    return child_of


async def test_every_layout_runs_the_childs_code_and_a_helpers_its_own(project, child_of, machine):
    before, child = project.files(), await child_of(project.top)
    assert (child.checkout.root / LIBRARY).exists() != machine.mounts
    assert child.sh(f"{change_to(2)}; echo mine > {LIBRARY}; {EVERY_COMMAND}") == ["2"] * len(COMMANDS)

    helper = await child_of(child.checkout.root, "helper")
    said = helper.sh(f"{change_to(3)}; cat {LIBRARY}; echo helpers > {LIBRARY}; {EVERY_COMMAND}")
    assert said == ["mine", *["3"] * len(COMMANDS)]
    assert child.sh(f"cat {LIBRARY}; echo __pycache__ > .gitignore; {COMMANDS['script']}") == ["mine", "2"]

    waiting = await child.checkout.waiting()
    assert sorted(change.path for change in waiting.changes) == sorted([".gitignore", *layouts.SOURCES])
    assert waiting.ignored == (LIBRARY,) and project.files() == before


async def test_a_helper_does_not_run_the_bytecode_of_a_finder_that_names_its_parent(project, child_of, machine):
    child, finder = await child_of(project.top), f".venv/{SITE}/__editable___mapped_finder.py"
    child.sh(f"{change_to(2)}; touch -d 2020-01-01 {finder}; {COMMANDS['finder']}")
    helper = await child_of(child.checkout.root, "helper")

    # The helper's finder is as long as its parent's, and on a fast machine it is written within the same second.
    loaded = ".venv/bin/python -I -c 'import mapped; print(mapped.__file__)'"
    assert helper.sh(f"touch -d 2020-01-01 {finder}; {loaded}") == [f"{helper.checkout.root}/mapped/__init__.py"]


async def test_no_way_in_from_outside_the_checkout_runs_the_parents_code(project, child_of, machine, scratch):
    layouts.venv(scratch / "conda", project.top)
    child, both = await child_of(project.top), "-c 'import shop, mapped; print(shop.N, mapped.N)'"
    child.sh(change_to(2))
    assert child.sh(f"{scratch}/conda/bin/python {both}; {project.top}/.venv/bin/python {both}") == ["2"] * 4
    assert child.sh("shop", PATH=f"{project.top}/.venv/bin:{os.environ['PATH']}") == ["2"]

    # These ignore our variables. A mount gives them the child's code, and Landlock refuses them the parent's.
    for command in (f"{scratch}/conda/bin/shop", f"node -p \"require('{project.top}/packages/core')\""):
        said = child.sh(command, works=machine.mounts)
        assert said == ["2"] if machine.mounts else "1" not in said
    child.sh(f"echo 5 > {project.top}/mapped/__init__.py", works=False)
    child.sh(f"rm -r mapped; {scratch}/conda/bin/python -I -c 'import mapped'", works=False)
    child.sh(f"{scratch}/conda/bin/python -I -c 'import mapped'", works=False)


@pytest.mark.parametrize("machine", ["bubblewrap"], indirect=True)
async def test_a_file_that_the_user_saves_while_a_command_runs_stays_covered(project, child_of):
    project.write({"top.py": "users\n"})
    child = await child_of(project.top)
    project.write({f"log{number}": "" for number in range(150)})
    with child.start(f"echo mine > top.py; echo ready; read go; cat {project.top}/top.py") as process:
        assert process.stdout.readline() == "ready\n"
        project.write({"draft": "saved\n"})
        (project.top / "draft").replace(project.top / "top.py")
        assert process.communicate("\n", timeout=120)[0] == "mine\n"


@pytest.mark.parametrize("machine", ["bubblewrap"], indirect=True)
async def test_a_command_starts_although_files_go_while_its_sandbox_is_made(project, child_of, machine, scratch):
    project.write({"users.py": "", "childs.py": ""})
    child = await child_of(project.top)
    project.write({"draft": "", "notes": "kept\n"})
    gone = (project.top / "users.py", project.top / "draft", child.checkout.root / "childs.py")
    # The script runs among the mounts that are made for bubblewrap, so it waits for this process to remove the files.
    os.mkfifo(pipe := scratch / "pipe")
    (late := scratch / "late").write_text(f'#!/bin/sh\necho begun; read _ < {pipe}\nexec bwrap "$@"\n')
    late.chmod(0o755)
    policy = Policy("workspace-write", child.checkout.root, own=child.own, view=child.checkout.view)
    command = machine.confine(policy, ["sh", "-c", f"cat {project.top}/notes; ! touch {project.top}/new"])
    command[command.index("bubblewrap") + 1] = str(late)
    with subprocess.Popen(command, cwd=child.checkout.root, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "begun\n"
        for path in gone:
            path.unlink()
        pipe.write_text("\n")
        assert process.communicate(timeout=60)[0] == "kept\n" and process.returncode == 0


async def test_a_copy_of_the_code_in_an_environment_outside_the_project_is_refused(project, child_of, scratch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / "conda"], check=True)
    origins = {"shop": project.top, "mapped": project.top, "other": scratch / "other"}
    for name, origin in origins.items():
        files = {
            f"{name}/__init__.py": "N = 1\n",
            f"{name}-1.dist-info/RECORD": f"{name}/__init__.py,,\n",
            f"{name}-1.dist-info/direct_url.json": json.dumps({"url": origin.as_uri(), "dir_info": {}}),
        }
        Repo(scratch / "conda" / SITE).write(files)
    project.write({"pyproject.toml": '[project]\nname = "the-shop"\n'})
    Repo(scratch / "conda" / SITE).write({"till.py": "N = 1\n", "the_shop-1.egg-info/top_level.txt": "till\n"})
    child, python = await child_of(project.top), f"{scratch}/conda/bin/python -c"
    assert "pip install -e ." in " ".join(child.sh(f"{python} 'import till'", works=False))
    (scratch / "conda/pipx_metadata.json").touch()
    assert child.sh(f"{python} 'import till; print(till.N)'") == ["1"]
    assert child.sh(f"{change_to(2)}; {python} 'import mapped, other; print(mapped.N, other.N)'") == ["2", "1"]
    assert "pip install -e ." in " ".join(child.sh(f"{python} 'import shop'", works=False))


async def test_commands_that_overlap_see_each_others_installs(project, child_of):
    child = await child_of(project.top)
    with child.start(f"cat {LIBRARY} > seen; ! test -e .venv/new; touch ready; read; cat {LIBRARY} .venv/new") as job:
        wait_until((child.checkout.root / "ready").exists)
        child.sh(f"echo second > {LIBRARY}; echo new > .venv/new")
        assert job.communicate("\n", timeout=60)[0].split() == ["second", "new"]
    assert child.sh("cat .venv/new") == ["new"]
    child.sh("touch .venv/by-reader", mode="read-only", works=False)


@pytest.mark.sampled
async def test_twenty_children_install_their_own_versions_at_once(project, child_of):
    before = project.files()
    children = await asyncio.gather(*(child_of(project.top, f"child-{number}") for number in range(20)))
    jobs = [child.start(f"rm {LIBRARY}; echo VERSION = {n} > {LIBRARY}") for n, child in enumerate(children)]
    assert [job.communicate(timeout=120)[0] for job in jobs] == [""] * 20
    jobs = [child.start(".venv/bin/python -c 'import library; print(library.VERSION)'") for child in children]
    assert [job.communicate(timeout=120)[0] for job in jobs] == [f"{number}\n" for number in range(20)]
    assert project.files() == before


async def test_temporary_files_and_caches_last_and_are_the_childs_own(project, child_of, machine, scratch):
    child, other = await child_of(project.top), await child_of(project.top, "other")
    cache = '"${XDG_CACHE_HOME:-$HOME/.cache}/tool"'
    if machine.mounts:
        assert child.sh("cat ~/.cache/tool/warm") == ["users"]
    child.sh(f"echo kept > $TMPDIR/note; mkdir -p {cache}; echo poison > {cache}/warm", mode="read-only")
    assert child.sh(f"cat $TMPDIR/note {cache}/warm") == ["kept", "poison"]
    assert "poison" not in other.sh(f"! test -e $TMPDIR/note; cat {cache}/warm || true")
    assert (scratch / "home/.cache/tool/warm").read_text() == "users\n"


async def test_a_link_in_place_of_a_folder_of_packages_gets_no_layer(project, child_of, scratch):
    child = await child_of(project.top)
    Repo(scratch).write({"elsewhere/app/node_modules/theirs": ""})
    child.sh(f"mv packages gone; ln -s {scratch}/elsewhere packages")
    assert child.sh(f"ls {scratch}/elsewhere/app/node_modules") == ["theirs"]
    await child.checkout.discard()
    assert (scratch / "elsewhere/app/node_modules/theirs").exists()


async def test_a_removed_checkout_keeps_only_edited_packages_and_gets_all_back(project, child_of, checkouts, machine):
    before, child = project.files(), await child_of(project.top)
    child.sh(f"{change_to(2)}; echo mine > {LIBRARY}")
    await child.checkout.discard()
    [edited] = checkouts.folder.rglob("library.py")
    assert "edited-packages" in edited.parts and edited.read_text() == "mine\n"
    assert not list(checkouts.folder.rglob("pyvenv.cfg")) and not list(checkouts.folder.rglob("node_modules"))

    await child.checkout.undo()
    await child.checkout.provide(layered=machine.mounts)
    assert child.sh(EVERY_COMMAND) == ["2"] * len(COMMANDS)
    await child.checkout.discard()
    await checkouts.prune(float("inf"))
    assert project.files() == before and (project.top / "../beside/index.js").exists()


async def test_an_installed_copy_of_the_parents_code_is_noticed_until_it_is_replaced(project, child_of):
    record = f".venv/{SITE}/shop-1.dist-info/direct_url.json"
    project.write({record: json.dumps({"url": project.top.as_uri(), "dir_info": {}})})
    child = await child_of(project.top)
    view = View(str(child.checkout.view))
    assert list(installed_copies(view)) == [("shop", ".venv")]
    child.sh(f"rm -r {Path(record).parent}")
    assert list(installed_copies(view)) == []


async def test_a_copy_is_noticed_whatever_installed_it(project, child_of):
    npm_lock = {"packages": {"node_modules/by-npm": {"resolved": "file:libs/by-npm"}, "node_modules/released": {}}}
    node = {
        "by-npm": "node_modules/by-npm",
        "by-yarn": "node_modules/by-yarn",
        "by-pnpm": "node_modules/.pnpm/by-pnpm@file+libs+by-pnpm/node_modules/by-pnpm",
        "by-manifest": "node_modules/alias",
        "released": "node_modules/released",
    }
    python = {
        "by_conda": "by_conda-1.dist-info/RECORD",
        "by_setup": "by_setup-1-py3.egg/EGG-INFO/PKG-INFO",
        "by_distro": "by_distro-1.egg-info/PKG-INFO",
    }
    project.write(
        {
            "package.json": json.dumps({"dependencies": {"alias": "file:libs/by-manifest", "core": "workspace:*"}}),
            "packages/core/package.json": '{"name": "core"}',
            "node_modules/.package-lock.json": json.dumps(npm_lock),
            "node_modules/.yarn-integrity": '{"topLevelPatterns": ["by-yarn@file:libs/by-yarn", "released@^1"]}',
            **{f"{it}/package.json": f'{{"name": "{name}"}}' for name in node for it in (node[name], f"libs/{name}")},
            "libs/by_conda/pyproject.toml": '[project]\nname = "By.Conda"\n',
            "libs/by_setup/setup.py": "setup(\n    name='by-setup',\n)\n",
            "libs/by_distro/setup.cfg": "[metadata]\nname = by-distro\n",
            **{f".venv/{SITE}/{path}": "code/__init__.py,,\n" for path in python.values()},
            "pyproject.toml": '[tool.poetry]\nname = "shop"\n',
            f".venv/{SITE}/shop-1.dist-info/RECORD": "shop.pth,,\n",  # editable, as an old Poetry leaves it
        }
    )
    child = await child_of(project.top)
    view, changed = View(str(child.checkout.view)), [f"libs/{name}/deep/code" for name in (*node, *python)]
    assert list(installed_copies(view, ["packages/core/index.js"])) == []
    assert {name for name, _ in installed_copies(view, changed)} == {*node, *python} - {"released"}
    child.sh("rm -r node_modules/{by-npm,.pnpm}; mkdir node_modules/.pnpm; cp -r libs/by-npm node_modules")
    assert {name for name, _ in installed_copies(view, changed)} == {"by-yarn", "by-manifest", *python}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/p/shop", "/c"),
        ("cd /p/shop && /p/shop/.venv/bin/x '/p/shop/src'", "cd /c && /c/.venv/bin/x '/c/src'"),
        ("/p/shop/src:/p/shop/:file:///p/shop", "/c/src:/c/:file:///c"),
        ("/p/shop-2/src /q/p/shop/src /p/shop/src2 /p/shop/ignored", None),
    ],
)
def test_only_paths_of_which_the_checkout_has_its_own_are_translated(text, expected):
    view = View("", stored=False)
    view.root, view.parents, view.code, view.dependencies = "/c", ["/p/shop"], ["src"], [".venv"]
    assert view.translate(text) == (expected or text)
