"""Simulates bytecode, and gathers a graph, its guards and its effects."""
