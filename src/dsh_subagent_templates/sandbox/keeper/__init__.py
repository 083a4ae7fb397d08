"""The programs that stand between us and a command. `keep.py` starts them.

They import only the standard library and each other, and little of either: every command waits for those imports.
"""
