"""Builtins and protocols, as plain Python that the tracer inlines.

Only `rebuild` runs for real, and what `marks.resumable` lets CPython carry on after a failed check.
"""
