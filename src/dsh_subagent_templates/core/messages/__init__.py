"""Messages between sessions: their states, when they are sent, and how much room they get."""
