"""A DSH home and its workspace as an archive that unpacks anywhere: each mention of their folder is rewritten."""

import io
import json
import re
import sqlite3
import sys
import tarfile
from contextlib import closing

import zstandard

from tests.support import logs

ROOT = "/RECORDED-ROOT"
PYTHON = "/RECORDED-PYTHON"
# The web app's login secret, DSH's id for this user, and SQLite's side files, which are empty once it is closed.
LEFT_OUT = re.compile(r".*(?:credentials.*|user-id|-wal|-shm)")


def pack(root, archive):
    """Uses up `root / "home"`. Logs are stored as text, which compresses better and can be searched."""
    changes = {sys.executable: PYTHON, **_renames(str(root), ROOT)}
    for database in (root / "home").rglob("*.sqlite3"):
        _rewrite_database(database, changes)
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted([*(root / "home").rglob("*"), *(root / "workspace").rglob("*")]):
            entry = tarfile.TarInfo(_rewritten(str(path.relative_to(root)), changes))
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                entry.type = tarfile.DIRTYPE  # Git knows a repository by folders that may be empty
                tar.addfile(entry)
            if not path.is_file() or LEFT_OUT.fullmatch(path.name):
                continue
            data = path.read_bytes()
            if path.suffix == ".zstd":
                lines = (json.dumps(it, ensure_ascii=False, separators=(",", ":")) for it in logs.read_records(path))
                data = "".join(f"{line}\n" for line in lines).encode()
            data = _rewritten_file(data, changes)
            assert not any(old.encode() in data for old in changes), f"{path} names a folder of this machine"
            entry.size, entry.mode = len(data), path.stat().st_mode & 0o777
            tar.addfile(entry, io.BytesIO(data))


def unpack(archive, root):
    changes = _renames(ROOT, str(root))
    with tarfile.open(archive) as tar:
        for entry in tar:
            path = root / _rewritten(entry.name, changes)
            if entry.isdir():
                path.mkdir(parents=True, exist_ok=True)
                continue
            data = _rewritten_file(tar.extractfile(entry).read(), changes)
            if path.suffix == ".zstd":
                data = b"".join(map(zstandard.ZstdCompressor(write_checksum=True).compress, data.splitlines(True)))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(entry.mode)
            if path.suffix == ".sqlite3":
                _rewrite_database(path, changes)


def _rewritten_file(data, changes):
    """A binary file, such as a database or a Git object, stays as it is."""
    return (
        data
        if b"\0" in data
        else _rewritten(data.decode(errors="surrogateescape"), changes).encode(errors="surrogateescape")
    )


def _renames(old, new):
    """DSH also names a folder of sessions after their project, with hyphens for slashes."""
    return {old: new, old.replace("/", "-"): new.replace("/", "-")}


def _rewritten(text, changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def _rewrite_database(path, changes):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.create_function("rewritten", 1, lambda text: _rewritten(text, changes))
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(columns).fetchall():
            database.execute(f"UPDATE {table} SET {column} = rewritten({column}) WHERE typeof({column}) = 'text'")
        database.execute("VACUUM")  # or the old text stays in free pages
