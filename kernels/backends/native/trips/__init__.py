"""The bodies of `trips` nodes, as functions that any thread can run."""
