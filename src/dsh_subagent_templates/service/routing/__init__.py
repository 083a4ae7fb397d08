"""Which model a child runs on."""
