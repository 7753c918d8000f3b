"""The graph: its values, nodes and blocks."""
