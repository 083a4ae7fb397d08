"""Finds the commands that may run a project's tests, the likeliest first. Nothing is run here."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.config.models import ProjectConfig
from ..files.discovery.cache import read_bytes

_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_PYTHON_TESTS = ("test_*.py", "*_test.py", "tests.py")
_PYTHON_FOLDERS = ("", "tests/**/", "test/**/", "testing/**/", "*/tests/**/", "src/*/tests/**/")
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NPM_QUIET = ["--no-audit", "--no-fund"]


def guess_checks(top: Path) -> list[ProjectConfig]:
    """Each is the configuration that would make one command the project's check."""
    return [*_pytest(top), *_node(top), *_cargo(top), *_go(top), *_make(top)]


def _pytest(top: Path) -> Iterator[ProjectConfig]:
    has_tests = any(any(top.glob(folder + name)) for folder in _PYTHON_FOLDERS for name in _PYTHON_TESTS)
    if not (has_tests or (top / "pytest.ini").exists() or "[tool.pytest" in _text(top / "pyproject.toml")):
        return
    runners = []
    if (top / "uv.lock").exists() and shutil.which("uv"):
        runners.append(["uv", "run", "python"])
    runners += [[f"{name}/bin/python"] for name in _ENVIRONMENTS if (top / name / "pyvenv.cfg").exists()]
    if not runners:
        runners += [[name] for name in ("python3", "python") if shutil.which(name)][:1]
    # As a module, pytest also finds the code of a project that is not installed.
    yield from (ProjectConfig(verify=[*runner, "-m", "pytest", "-q"]) for runner in runners)


def _node(top: Path) -> Iterator[ProjectConfig]:
    manifest = _json(top / "package.json")
    scripts = manifest.get("scripts")
    script = scripts.get("test") if isinstance(scripts, dict) else None
    if not isinstance(script, str) or not script.strip() or "no test specified" in script:
        return
    tool = next((tool for name, tool in _LOCK_FILES.items() if (top / name).exists() and shutil.which(tool)), "npm")
    setup = None
    if (manifest.get("dependencies") or manifest.get("devDependencies")) and not (top / "node_modules").is_dir():
        # Without a lock file, npm would write one, and that would count as every child's change.
        npm = ["ci"] if (top / "package-lock.json").exists() else ["install", "--no-package-lock"]
        setup = ["npm", *npm, *_NPM_QUIET] if tool == "npm" else [tool, "install", "--frozen-lockfile"]
    # Some runners wait for changes for ever, unless they see `CI`.
    yield ProjectConfig(verify=[tool, *["run"] * (tool == "bun"), "test"], setup=setup, env={"CI": "1"})


def _cargo(top: Path) -> Iterator[ProjectConfig]:
    if (top / "Cargo.toml").exists():
        command = ["cargo", "test", *["--workspace"] * ("[workspace]" in _text(top / "Cargo.toml"))]
        yield ProjectConfig(verify=command)
        # A check cannot write to `~/.cargo`, where Cargo puts the crates that it still has to fetch.
        yield ProjectConfig(verify=command, env={"CARGO_HOME": "target/cargo-home"})


def _go(top: Path) -> Iterator[ProjectConfig]:
    if (top / "go.mod").exists():
        yield ProjectConfig(verify=["go", "test", "./..."])


def _make(top: Path) -> Iterator[ProjectConfig]:
    rules = "\n".join(_text(top / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    targets = {name for line in re.findall(r"^([\w .-]+)::?(?!=)", rules, re.MULTILINE) for name in line.split()}
    yield from [ProjectConfig(verify=["make", name]) for name in ("test", "tests", "check") if name in targets][:1]


def _text(file: Path) -> str:
    return read_bytes(str(file)).decode("utf-8-sig", "replace") if os.path.isfile(file) else ""  # noqa: PTH113


def _json(file: Path) -> dict[str, Any]:
    try:
        found = json.loads(_text(file))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
