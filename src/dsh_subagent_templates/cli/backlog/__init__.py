"""The command `work`: its run, its live table and its report."""
