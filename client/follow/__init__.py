"""Keeps memories attached to the code that they are about, as commits are rewritten and files change."""
