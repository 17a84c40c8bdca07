"""Files going into a project and coming out of it."""
