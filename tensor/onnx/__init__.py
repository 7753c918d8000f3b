"""Export to ONNX, which needs the `onnx` package."""

from tensor.onnx.exporting import export

__all__ = ["export"]
