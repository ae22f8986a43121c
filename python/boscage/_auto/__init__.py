"""What `n_estimators="auto"` chooses, and how."""
