"""Finding memories: the derived index, the ranking pipeline and its tuning."""
