"""The guard: what an edit undoes, repeats, breaks or touches.

The hook uses these modules, so all but `checking`, `places` and `reading` load only the standard library.
"""
