"""Messages: what logs say of them, when they are sent, and how they read."""
