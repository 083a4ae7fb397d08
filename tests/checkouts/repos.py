"""Real repositories in scratch folders."""

import os
import shutil
import subprocess
from pathlib import Path

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def edited(*numbers, text=LINES, by="edited"):
    for number in numbers:
        text = text.replace(f"line {number}\n", f"{by} {number}\n")
    return text


class Repo:
    """A folder of working files, the parent's or a child's."""

    def __init__(self, top):
        self.top = Path(top)

    @classmethod
    def init(cls, top, files=None, *options):
        repo = cls(top)
        repo.top.mkdir(parents=True, exist_ok=True)
        repo.git("init", "-q", "-b", "main", *options)
        return repo.commit(files) if files else repo

    def git(self, *args, check=True):
        who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid", "-c", "protocol.file.allow=always"]
        # Without optional locks, looking at the status does not rewrite the index.
        env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(["git", *who, *args], cwd=self.top, env=env, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr.decode(errors="replace")
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        """Text or bytes make a file, a `Path` makes a link, and None deletes."""
        for name, content in files.items():
            file = self.top / name
            if file.is_symlink() or content is None or isinstance(content, Path):
                file.unlink(missing_ok=True)
            if content is not None:
                if file.is_dir():
                    shutil.rmtree(file)
                file.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    file.symlink_to(content)
                else:
                    file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A commit")
        return self

    def read(self, name):
        return (self.top / name).read_bytes().decode()

    def files(self):
        """Every file and link outside `.git`, ignored or not."""
        found = {}
        for folder, folders, names in os.walk(self.top):
            folders[:] = [name for name in folders if name != ".git"]
            for file in (Path(folder, name) for name in folders + names if name != ".git"):
                name = str(file.relative_to(self.top))
                if file.is_symlink():
                    found[name] = file.readlink()
                elif file.is_file():
                    found[name] = (file.read_bytes(), bool(file.stat().st_mode & 0o100))
        return found

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def bookkeeping(self):
        """What no checkout or merge may change."""
        index = self.top / self.git("rev-parse", "--git-path", "index")
        head = self.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", check=False)
        return index.exists() and index.read_bytes(), head, self.git("stash", "list")

    def everything(self):
        return self.files(), self.bookkeeping(), self.git("status", "--porcelain"), self.git("for-each-ref")


async def ship(checkout, branch, message, key=None):
    """As the service puts work that needs no check on a branch."""
    while not (merge := await checkout.repeated_merge(key)):
        proposal = await checkout.propose(branch, message)
        assert proposal.result.status != "conflict"
        if merge := await checkout.land(proposal, key=key):
            break
    return merge


async def remove(checkout, name):
    """As the service removes the checkout of a deleted child."""
    kept = await checkout.keep(name)
    await checkout.discard()
    return kept


def leftovers(checkouts):
    """Checkouts and journals, without the removed checkouts that wait for `prune`."""
    return sorted(file.name for file in checkouts.folder.glob("*") if file.name not in (".gitignore", "removed"))
