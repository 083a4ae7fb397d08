"""Children whose work is done by another agent than DSH's own loop."""
