"""What callers ask for: start, send, stop, wait, merge, and the runs that programs own."""
