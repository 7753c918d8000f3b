"""Builtins and protocols, as plain Python that the tracer inlines. None of it runs for real, but for `rebuild`."""
