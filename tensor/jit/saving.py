"""`jit.save` and `jit.load`."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, dtypes, trees
from tensor.jit.models import archive
from tensor.jit.models.capture import Capture, CaptureError, Subject
from tensor.jit.models.graph import Graph, Held, Member, Model
from tensor.jit.translated_layer import TranslatedLayer
from tensor.nn.parameter import Parameter
from tensor.ops.arguments import refuse
from tensor.static.frames import public_ops

# Paddle's options for the layout of its files, and for what is always done here.
_WITHOUT_EFFECT = {"clip_extra", "combine_params", "skip_prune_program", "with_hook"}


def check_options(label: str, configs: dict[str, Any]) -> None:
    for key, value in configs.items():
        refuse(label, key, key not in _WITHOUT_EFFECT and value is not None)


def save(layer: Any, path: str | os.PathLike[str], input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Writes a layer or a function to `path + ".sotmodel"`, with what it does in evaluation and in training mode."""
    check_options("jit.save", configs)
    target = archive.file_name(path)
    try:
        model = _captured(Subject(layer, input_spec))
    except CaptureError as error:
        raise ValueError(f"jit.save: {error}") from error.__cause__
    if isinstance(model.training, str):
        warnings.warn(f"jit.save: {target} can be run but not trained: {model.training}", stacklevel=2)
    archive.write(model, target)


def load(path: str | os.PathLike[str], **configs: Any) -> TranslatedLayer:
    """Reads what `save` wrote. It needs none of the model's source, and runs no code from the file."""
    check_options("jit.load", configs)
    return TranslatedLayer(archive.read(archive.file_name(path), "jit.load"))


def _captured(subject: Subject) -> Model:
    members = _Members({} if subject.layer is None else subject.layer.state_dict())
    capture = subject.capture(public_ops(), is_training=False)
    evaluation = members.numbered(capture)
    training: Graph | str
    try:
        if subject.layer is not None:
            capture = subject.capture(public_ops(), is_training=True)
        if place := capture.runs[0].own_gradient:
            raise CaptureError(f"at {place}, a PyLayer has a backward of its own")
        training = members.numbered(capture)
    except CaptureError as error:
        training = str(error)
    return Model(subject.inputs, subject.arguments, members.all(), evaluation, training, dtypes.get_default_dtype())


class _Members:
    """The state dict's tensors, followed by any others that the graphs read."""

    def __init__(self, state: dict[str, Tensor]) -> None:
        self._tensors = {id(x): x for x in state.values()}
        self._keys: dict[int, list[str]] = {}
        for key, x in state.items():
            self._keys.setdefault(id(x), []).append(key)

    def numbered(self, capture: Capture) -> Graph:
        """Returns the graph with its held tensors numbered as they are here."""
        held = capture.runs[0].held
        self._tensors.update((id(x), x) for x in held)
        numbers = {key: number for number, key in enumerate(self._tensors)}

        def renumbered(tree: Any) -> Any:
            return trees.mapped(lambda x: Held(numbers[id(held[x.index])]) if isinstance(x, Held) else x, tree)

        calls = [
            dataclasses.replace(call, args=renumbered(call.args), kwargs=renumbered(call.kwargs))
            for call in capture.graph.calls
        ]
        return Graph(tuple(calls), renumbered(capture.graph.outputs))

    def all(self) -> tuple[Member, ...]:
        """A parameter that no layer lists, such as one that a function closes over, is keyed by its name."""
        return tuple(
            Member(x, tuple(self._keys.get(key, [x.name] if isinstance(x, Parameter) else [])))
            for key, x in self._tensors.items()
        )
