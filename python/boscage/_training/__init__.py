"""One fit: its rows, objective, folds, settings and loop."""
