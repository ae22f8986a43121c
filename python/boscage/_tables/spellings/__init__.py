"""Numbers and times that are held as text."""
