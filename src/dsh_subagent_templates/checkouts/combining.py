"""Git's three-way merge of trees, in the shadow repository. It touches no file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from .git import CheckoutError, Git
from .shadow import Shadow


@dataclass(frozen=True)
class Combined:
    tree: str
    """With markers in the files that conflict. Where a file can hold none, it has the first side's version."""
    conflicts: list[str] = field(default_factory=list)
    messages: list[tuple[list[str], str]] = field(default_factory=list)
    """What Git says of each conflict, with the paths that it is about."""

    @property
    def involved(self) -> set[str]:
        """Every path that has a part in a conflict, such as both names of a renamed file."""
        return {*self.conflicts, *(path for paths, _ in self.messages for path in paths)}


async def combine(shadow: Shadow, base: str, sides: Mapping[str, str], git: Git | None = None) -> Combined:
    """`sides` has two trees, by the labels of their markers. `git` is among the files whose attributes are to hold."""
    first, second = sides.values()
    if base in (first, second) or first == second:
        return Combined(second if first == base else first)
    parent = await shadow.commit(base, None, "base")
    for label, tree in sides.items():
        await shadow.git.run("update-ref", f"refs/heads/{label}", await shadow.commit(tree, parent, label))
    status, output = await (git or shadow.git).run("merge-tree", "--write-tree", "-z", "--name-only", *sides, ok=(0, 1))
    fields = iter(os.fsdecode(output).split("\0"))
    tree, conflicts, messages = next(fields), list(iter(fields.__next__, "")), []
    while status and (count := next(fields, "")).isdigit():
        paths, kind, message = [next(fields) for _ in range(int(count))], next(fields), next(fields)
        if kind.startswith("CONFLICT"):
            messages.append((paths, message))
    if status and not (conflicts or messages):
        raise CheckoutError("Git found a conflict, but named no file.")
    return Combined(tree, conflicts or [path for paths, _ in messages for path in paths], messages)
