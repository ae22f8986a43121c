"""Each library's tables as a `Source`. No library is imported unless the user's data comes from it."""
