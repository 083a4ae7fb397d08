"""A child: what it may do, what it has spent, and where it stands."""
