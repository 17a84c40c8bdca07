"""Bring in what exists already."""

GROUP = "Data"
