"""A model apart from its source: how it is captured, stored and run again."""
