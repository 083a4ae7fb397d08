"""Parses front matter, YAML and TOML into keys with their lines. It gives the keys no meaning."""
