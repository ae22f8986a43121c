"""The fitted state, its file, and what prediction needs."""
