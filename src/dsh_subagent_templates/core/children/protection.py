"""Which files judge a child's work, and which say what packages it needs. Patterns are written as in `.gitignore`."""

import posixpath
import re
import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

TESTS = (
    *("test/", "tests/", "spec/", "specs/", "e2e/", "testdata/", "__tests__/", "__snapshots__/", "__mocks__/"),
    *("test_*.py", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb", "test.*", "tests.py", "test-*.js"),
)
_PYTHON = (
    "conftest.py",
    "pytest.*",
    ".pytest.*",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
)
_LINTERS = (
    "mypy.ini",
    ".mypy.ini",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
    "eslint.config.*",
    ".eslint*",
    "tsconfig*.json",
)
_NODE = ("package.json", ".npmrc", ".mocharc*", ".taprc", ".nycrc*", ".c8rc*", "jest.*", "vitest.*", "ava.config.*")
_RUNNERS = (
    "Makefile",
    "makefile",
    "GNUmakefile",
    "*.mk",
    "justfile",
    "*test*.sh",
    "check*.sh",
    *("runtest*", "run[-_]test*", "**/script*/test*", "**/script*/check*", "**/bin/test*"),
    "Cargo.toml",
    ".cargo/",
)
# A file of the project can take the place of the test runner, or of a module that the runner imports.
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "sitecustomize", "usercustomize", *sorted(sys.stdlib_module_names))
_STAND_INS = ("node_modules/", ".venv/", "*.pth", "*.dist-info/", "*.egg-info/")
_SHELLS = ("sh", "bash", "dash", "zsh")
_MANIFESTS = (
    *("package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock*"),
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "uv.lock", "poetry.lock", "Pipfile*"),
    *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "Gemfile*", "composer.*"),
)


def settings(subfolder: str) -> list[str]:
    """Test runners' settings and hooks. `subfolder` is where the check runs, relative to the repository's top."""
    folders = [posixpath.normpath(f"/{subfolder}/{inner}").rstrip("/") for inner in ("", "src")]
    modules = [
        f"{folder}/{name}{end}" for folder in folders for name in _RUNNER_MODULES for end in (".py", "/__init__.py")
    ]
    return [*_PYTHON, *_LINTERS, *_NODE, *_RUNNERS, *_STAND_INS, *modules]


def named_by(command: Sequence[str], top: str, subfolder: str) -> tuple[set[str], set[str]]:
    """The paths, relative to `top`, that the command's words may stand for, and those of the modules that it runs.

    The words of a shell line count too.
    """

    def paths(words: Iterable[str]) -> set[str]:
        return {posixpath.relpath(posixpath.join(top, subfolder, it.partition("::")[0]), top) for it in words if it}

    is_shell = posixpath.basename(command[0]) in _SHELLS
    words = [word for part in command for word in re.split(r"[\s;&|<>()='\"]+", part)] if is_shell else command
    modules = [name.replace(".", "/") for option, name in pairwise(words) if option == "-m"]
    return paths(words), paths(module + end for module in modules for end in (".py", "/__main__.py"))


def manifests(paths: Iterable[str]) -> list[str]:
    """Those of the paths that list a project's dependencies, or lock them."""
    return [path for path in paths if any(fnmatchcase(posixpath.basename(path), it) for it in _MANIFESTS)]
