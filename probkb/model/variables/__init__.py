"""Variables and their states, the names that find them, and the graph without its numbers."""
