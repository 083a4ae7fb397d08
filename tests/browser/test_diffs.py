"""What the page is sent of a patch."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.core.changes import Change
from dsh_subagent_templates.panel.review import diffs


def one_file(body, added=0, removed=0, head=b"index 1..2 100644\n"):
    return diffs.diff_of([Change("f", added, removed)], b"diff --git a/f b/f\n" + head + body).files[0]


def shown(file):
    return [(it.old, it.new, "|".join(it.parts), it.ending) for hunk in file.hunks for it in hunk.lines]


def test_a_patch_is_split_by_file_whatever_the_files_hold():
    patch = (
        b"diff --git a/link b/link\ndeleted file mode 100644\n--- a/link\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n"
        b"diff --git a/link b/link\nnew file mode 120000\n--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+target\n"
        b"\\ No newline at end of file\n"
        b"diff --git a/logo b/logo\nBinary files a/logo and b/logo differ\n"
        b"diff --git a/p b/p\n--- a/p\n+++ b/p\n@@ -7,2 +9,2 @@ f\n @@ kept\n--- a/x\n+diff --git a/x b/x \xff\n"
        b"diff --git a/big b/big\n--- a/big\n+++ b/big\n@@ -0,0 +1 @@\n+" + b"x" * diffs.FILE_BYTES + b"\n"
        b"diff --git a/cut b/cut\n--- a/cut\n+++ b/cut\n@@ -1 +1 @@\n-old\n+the start of a li"
    )
    changes = [Change(it, *[int(it != "logo")] * 2) for it in ("link", "logo", "p", "big", "cut", "beyond")]
    link, logo, plain, *unshown = diffs.diff_of(changes, patch).files
    assert (link.was, link.now, shown(link)) == ("file", "link", [(1, None, "text", None), (None, 1, "target", None)])
    assert logo.hunks == []
    assert shown(plain) == [
        (7, 9, "@@ kept", None),
        (8, None, "-- a/x", None),
        (None, 10, "diff --git a/x b/x |⟨0xff⟩", None),
    ]
    assert [(it.path, it.hunks) for it in unshown] == [("big", None), ("cut", None), ("beyond", None)]


def test_a_change_of_mode_alone_is_named():
    file = one_file(b"", head=b"old mode 100644\nnew mode 100755\n")
    assert (file.was, file.now, file.hunks) == ("file", "executable", [])


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("\tx", "    x", "|····|x"),
        ("x", "x ", "x|·"),
        ("a b", "a\u00a0b", "a|⟨U+00A0⟩|b"),
        ("ab", "a\u200bb", "a|⟨U+200B⟩|b"),
        ("a,", "a,\u3164", "a,|⟨U+3164⟩"),
        ("''", "'\ufe01\U000e0100'", "'|⟨U+FE01⟩⟨U+E0100⟩|'"),
    ],
)
def test_what_draws_nothing_gets_a_sign(old, new, parts):
    assert shown(one_file(f"@@ -1 +1 @@\n-{old}\n+{new}\n".encode(), 1, 1))[1][2] == parts


def test_what_draws_nothing_in_a_files_name_gets_a_sign_too():
    [file] = diffs.diff_of([Change("notes\u202etxt.sh", 0, 0, "renamed", old_path="a\nb")], b"").files
    assert (file.old_path, file.path) == ("a⟨U+000A⟩b", "notes⟨U+202E⟩txt.sh")


TEXTS = st.lists(st.sampled_from(["a", "b", " ", "\t", "\r", "\n", "\r\n", "\u200b", "\\", "-"]), max_size=12).map(
    "".join
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(TEXTS, TEXTS)
def test_no_removed_line_looks_like_an_added_one_that_differs(tmp_path_factory, old, new):
    folder = tmp_path_factory.getbasetemp()
    for name, text in {"old": old, "new": new}.items():
        (folder / name).write_bytes(text.encode())
    patch = subprocess.run(["git", "diff", "--no-index", "old", "new"], cwd=folder, capture_output=True).stdout
    sources = [[f"{line}\n" for line in text.split("\n")] for text in (old, new)]
    for source in sources:
        source[-1] = source[-1][:-1]
    looks = [{}, {}]
    for hunk in diffs.diff_of([Change("f", 0, 0)], patch).files[0].hunks:
        for line in hunk.lines:
            if None in (line.old, line.new):
                side = int(line.old is None)
                drawn = ("".join("".join(line.parts).split()), line.ending)  # blanks cannot be told apart
                looks[side].setdefault(drawn, set()).add(sources[side][(line.old or line.new) - 1])
    assert (old == new) == (looks == [{}, {}])
    assert all(looks[0][drawn] == looks[1][drawn] for drawn in looks[0].keys() & looks[1].keys())
