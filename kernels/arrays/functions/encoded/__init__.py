"""Structured arrays, dates and durations, which the graph holds as plain bytes or integers."""
