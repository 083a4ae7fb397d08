"""`work`: a list of tasks becomes a branch of checked commits.

It is an ordinary program with a run id. Each task is a child of its mailbox, and lands by a merge onto the branch.
Every step can be repeated, so a start after a crash is the same as any other.
"""
