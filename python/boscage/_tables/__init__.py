"""From the user's data to a table for the core: schema, column types, labels and targets."""
