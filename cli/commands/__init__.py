"""The commands, by subject. `cli/app.py` says which module holds each, and where help lists it."""
