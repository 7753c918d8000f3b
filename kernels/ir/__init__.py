"""The graph: its values, nodes and blocks."""

# Each of these adds its rows to the table in `ops.py`.
from sot_kernels.ir import core_ops, objects, primitives, trips  # noqa: F401
