"""Makes this machine look like one that has less: no `bwrap`, no namespaces, or no Landlock."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dsh_subagent_templates.sandbox.keeper import linux, seccomp

_NUMBERS = {"x86_64": {"clone": 56, "unshare": 272}, "aarch64": {"clone": 220, "unshare": 97}}
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000

NAMESPACES = [
    *(
        (call, [(0, flag, flag)], seccomp.fail(errno.EPERM))
        for call in ("clone", "unshare")
        for flag in (_NEW_MOUNTS, _NEW_USERS)
    ),
    ("clone3", [], seccomp.fail(errno.ENOSYS)),
]
OWN_MOUNTS = [("unshare", [(0, _NEW_MOUNTS, _NEW_MOUNTS)], seccomp.fail(errno.EPERM))]
"""Without these only bubblewrap can mount, as under AppArmor."""
LANDLOCK = [("landlock_create_ruleset", [], seccomp.fail(errno.ENOSYS))]


def without(*features, run):
    """Call `run` on a thread to which the kernel refuses these features, as it does to all that the thread starts."""

    def restricted():
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        numbers = _NUMBERS[os.uname().machine] | {"clone3": 435, "landlock_create_ruleset": 444}
        seccomp.install([rule for feature in features for rule in feature], numbers)
        return run()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restricted).result()


def path_without(root, program):
    """A PATH with all of ours but `program`."""
    (folder := root / f"no-{program}").mkdir()
    for directory in filter(Path.is_dir, map(Path, os.get_exec_path())):
        for found in directory.absolute().iterdir():
            if found.name != program and not (folder / found.name).is_symlink():
                (folder / found.name).symlink_to(found)
    return str(folder)
