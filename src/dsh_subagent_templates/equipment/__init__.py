"""What a child is given besides its prompt: skills, notes and Python functions."""
