"""Run inside a sandbox: `attempts.py FOLDER` tries each way to change `FOLDER/file`, and prints those that worked."""

import ctypes
import fcntl
import json
import os
import sys

libc = ctypes.CDLL(None, use_errno=True)
folder = sys.argv[1]
file = f"{folder}/file"
owner = os.stat(file).st_uid, os.stat(file).st_gid


def opened():
    return os.open(file, os.O_RDONLY)


def linked():
    os.symlink(file, link := f"{os.environ['TMPDIR']}/{os.urandom(4).hex()}")
    return link


def c(function, *arguments):
    if getattr(libc, function)(*arguments):
        raise OSError(ctypes.get_errno(), function)


ATTEMPTS = {
    "append": lambda: os.open(file, os.O_WRONLY | os.O_APPEND),
    "create": lambda: os.open(f"{folder}/new", os.O_CREAT),
    "mkdir": lambda: os.mkdir(f"{folder}/folder"),
    "symlink": lambda: os.symlink("file", f"{folder}/link"),
    "mkfifo": lambda: os.mkfifo(f"{folder}/fifo"),
    "hard link": lambda: os.link(file, "hard-link"),
    "truncate": lambda: os.truncate(file, 1),
    "open to truncate": lambda: os.open(file, os.O_RDONLY | os.O_TRUNC),
    "chmod": lambda: os.chmod(file, 0o600),
    "fchmod": lambda: os.fchmod(opened(), 0o640),
    "chmod at": lambda: os.chmod("file", 0o660, dir_fd=os.open(folder, os.O_RDONLY)),
    "chmod of no link": lambda: c("fchmodat", -100, file.encode(), 0o664, 0x100),
    "chmod by a link": lambda: os.chmod(linked(), 0o666),
    "chmod by /proc": lambda: os.chmod(f"/proc/self/fd/{opened()}", 0o700),
    "chmod by ..": lambda: os.chmod(os.path.relpath(file), 0o750),
    "chown": lambda: os.chown(file, *owner),
    "fchown": lambda: os.fchown(opened(), *owner),
    "lchown": lambda: os.lchown(file, *owner),
    "touch": lambda: os.utime(file),
    "utimes": lambda: c("utimes", file.encode(), (ctypes.c_long * 4)(1, 2, 3, 4)),
    "futimens": lambda: os.utime(opened(), ns=(5, 6)),
    "setxattr": lambda: os.setxattr(file, "user.new", b"a\0b"),
    "fsetxattr": lambda: os.setxattr(opened(), "user.other", b""),
    "removexattr": lambda: os.removexattr(file, "user.old"),
    "unlink": lambda: os.unlink(f"{folder}/spare"),
    "chattr": lambda: fcntl.ioctl(opened(), 0x40086602, fcntl.ioctl(opened(), 0x80086601, bytes(8))),
}

if __name__ == "__main__":
    worked = {}
    for name, attempt in ATTEMPTS.items():
        try:
            attempt()
            worked[name] = True
        except OSError:
            worked[name] = False
    print(json.dumps(worked))
