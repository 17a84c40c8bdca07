"""Finding memories: the one ranking pipeline, and its tuning."""
