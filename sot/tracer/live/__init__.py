"""Real objects that the graph reads and writes as it runs.

The tracer prefers to keep an object *virtual*, if it made it, or to *assume* its contents under guards, if it comes
from outside. That ends when only the running code knows an index, a key or a length. The object then becomes *live*:
the graph holds a reference to it, loads from it, checks the type of what it finds, and stores to it at once.
"""
