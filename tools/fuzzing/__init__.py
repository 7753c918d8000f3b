"""Seeded differential fuzzers: random programs run through sot and through CPython, and must do the same."""
