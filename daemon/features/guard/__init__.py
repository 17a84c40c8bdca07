"""The guard's side of the store: fingerprints of history, what an edit is held against, and findings."""
