"""Finds hot loops and functions in code that CPython is running, and hands them to the compiler."""
