"""The demo's story, and its two stages: the terminal and the web app."""
