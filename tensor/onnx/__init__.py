"""Export to ONNX, which needs the `onnx` package."""

from tensor.core import names
from tensor.onnx.exporting import export

__all__ = ["export"]

__getattr__ = names.fallback(__name__)
