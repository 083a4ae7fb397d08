"""What users configure: its shape, its checking, and the templates that it gives."""
