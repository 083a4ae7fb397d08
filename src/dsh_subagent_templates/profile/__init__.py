"""DSH profiles: installing into them, reading their configuration and starting the host."""
