"""`onnx.export`: captures a model, converts it, and writes the file once ONNX's checker accepts it."""

import importlib
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.io import files
from tensor.jit.models import archive
from tensor.jit.models.capture import CaptureError, Subject
from tensor.jit.saving import check_options
from tensor.onnx.builder import OPSET, RULES, Node, Var
from tensor.onnx.conversion import Conversion
from tensor.static.frames import Functions

_PADDLES_DEFAULT = 9


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int = 9,
    **configs: Any,
) -> None:
    """Writes what a layer does in evaluation mode, or a function, to `path + ".onnx"`. The opset is at least 18."""
    check_options("onnx.export", configs)
    target = archive.file_name(path, ".onnx")
    try:
        onnx = importlib.import_module("onnx")
    except ImportError as error:
        raise ImportError("onnx.export needs the onnx package: pip install 'sot-jit[onnx]'") from error
    if opset_version > (newest := onnx.defs.onnx_opset_version()):
        raise ValueError(f"onnx.export: the onnx package knows no opset after {newest}, and so not {opset_version}")
    if opset_version < OPSET and opset_version != _PADDLES_DEFAULT:
        warnings.warn(f"onnx.export: opset {OPSET} is written instead of {opset_version}", stacklevel=2)
    subject = Subject(layer, input_spec)
    names = [spec.name or f"x{index}" for index, spec in enumerate(subject.inputs)]
    keys = {} if subject.layer is None else {id(x): key for key, x in subject.layer.state_dict().items()}
    try:
        capture = subject.capture(Functions((name, each.function) for name, each in RULES.items()), is_training=False)
        model = _model(onnx, Conversion(capture, names, keys))
        onnx.checker.check_model(model, full_check=True)
    except (CaptureError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ValueError(f"onnx.export: {error}") from error.__cause__
    if opset_version > OPSET:
        model = onnx.version_converter.convert_version(model, opset_version)
    model.ir_version = onnx.helper.find_min_ir_version_for(model.opset_import)
    files.write(target, [model.SerializeToString()])


def _model(onnx: Any, conversion: Conversion) -> Any:
    helper, builder = onnx.helper, conversion.builder
    code = helper.np_dtype_to_tensor_dtype

    def described(name: str, var: Var) -> Any:
        sizes = [f"{name}_{axis}" if size is None else size for axis, size in enumerate(var.shape)]
        return helper.make_tensor_value_info(name, code(var.dtype), sizes)

    def encoded(node: Node) -> Any:
        attributes = {key: code(each) if isinstance(each, np.dtype) else each for key, each in node.attributes.items()}
        return helper.make_node(node.kind, node.inputs, node.outputs, node.outputs[0], **attributes)

    outputs = {f"output{index}": var for index, var in enumerate(conversion.outputs)}
    nodes = [Node("Identity", [var.name], [name], {}) for name, var in outputs.items()]
    needed = {var.name for var in conversion.outputs}
    for node in reversed(builder.nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            nodes.append(node)
    graph = helper.make_graph(
        [encoded(node) for node in reversed(nodes)],
        "model",
        [described(var.name, var) for var in conversion.inputs],
        [described(name, var) for name, var in outputs.items()],
        [onnx.numpy_helper.from_array(array, name) for name, array in builder.constants.items() if name in needed],
    )
    return helper.make_model(graph, producer_name="sot-jit", opset_imports=[helper.make_opsetid("", OPSET)])
