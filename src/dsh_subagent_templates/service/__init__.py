"""Acts on the core's decisions, through the store and the host."""
