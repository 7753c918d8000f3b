"""The layers of `tensor.nn`."""
