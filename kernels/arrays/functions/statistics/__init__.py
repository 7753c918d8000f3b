"""Functions that summarise many elements."""
