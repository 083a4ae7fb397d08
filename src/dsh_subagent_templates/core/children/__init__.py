"""A child: what was decided at its call, and what it may use."""
