"""The life of a session and of its tasks: states, stops, budgets, acceptance and causes."""
