"""What ops are built on: the Tensor class, its arrays and the tape. It imports nothing else of `tensor`."""

from tensor.core.tensor import Size, Tensor, describe, wrap

__all__ = ["Size", "Tensor", "describe", "wrap"]
