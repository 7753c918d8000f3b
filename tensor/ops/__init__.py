"""Paddle's functions on tensors. `define.py` says how to write one."""
