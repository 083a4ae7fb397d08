"""Points a Python that runs in a checkout at the checkout's code, wherever its editable installs point.

Each view gets a copy as `sitecustomize.py`, which ends with a call of `start`. That reaches environments outside the
project too, such as Conda's. It runs in the project's Python, which may be old, so its annotations are strings.
"""

import os
import sys


def start(root: str, parents: "list[str]", code: "list[str]") -> None:
    def moved(path: str) -> str:
        real = os.path.realpath(path) + "/"
        if os.path.isabs(path) and not real.startswith(root + "/"):
            for top in parents:
                rest = real[len(top) + 1 :]
                if real.startswith(top + "/") and (not rest or rest.partition("/")[0] in code):
                    is_installed = "/site-packages/" in real
                    return path if is_installed else os.path.normpath(os.path.join(root, rest))
        return path

    sys.path[:] = [moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            for table in (getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})):
                for key, value in table.items():
                    table[key] = moved(value) if isinstance(value, str) else [moved(path) for path in value]
        elif name == "editables.redirector":  # Hatch and PDM
            table = getattr(getattr(module, "RedirectingFinder", None), "_redirections", {})
            table.update({key: moved(value) for key, value in table.items()})
    _run_the_hidden_one()


def _run_the_hidden_one() -> None:
    """Imports the `sitecustomize` that Python would have found without this one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
