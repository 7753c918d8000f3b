"""Functions that pick elements by their position or their value."""
