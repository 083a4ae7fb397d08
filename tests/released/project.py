"""The user's repository in a recorded home, and the work that waits in a checkout of it."""

from tests.checkouts.repos import LINES, Repo, edited

CHILDS_WORK = (
    "sed -i 's/^line 20$/edited 20/' a.txt && git commit -qam 'Edit the last line' && "
    r"printf '\0\377new' > picture.bin && echo new > new.txt && rm old.txt && echo findings > report.log"
)
MERGED = {
    ".gitignore": b"*.log\n",
    "a.txt": edited(1, 20).encode(),
    "draft.txt": b"untracked\n",
    "new.txt": b"new\n",
    "picture.bin": b"\0\377new",
}


def make(top):
    """With uncommitted work, which a checkout holds in a commit of its own."""
    files = {".gitignore": "*.log\n", "a.txt": LINES, "old.txt": "old\n", "picture.bin": b"\0\377old"}
    Repo.init(top, files, "--template=").write({"a.txt": edited(1), "draft.txt": "untracked\n"})
