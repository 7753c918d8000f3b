"""The rules, by the kind of op. Importing this registers them all."""

from tensor.onnx.rules import elementwise, indexing, network, reductions, shapes, windows  # noqa: F401
