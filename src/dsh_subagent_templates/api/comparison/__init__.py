"""`compare`: several templates do the same tasks from the same commit, and nothing lands.

It is an ordinary program with a run id. Each trial is a child whose name says all that was asked of it, so the
children on record are the only record, and a later call pays only for the trials that it does not find.
"""
