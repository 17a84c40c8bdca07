"""A project's rows going out and coming in: export, import and merge."""
