"""The rules, with no I/O: clocks and randomness are arguments."""
