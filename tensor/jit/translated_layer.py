"""`TranslatedLayer`: what `jit.load` gives."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tensor.core import Tensor, describe, trees
from tensor.jit.models.graph import Model
from tensor.jit.models.replay import Replay
from tensor.nn.layer import Layer
from tensor.ops.creation import to_tensor
from tensor.static.input_spec import fits


class TranslatedLayer(Layer):
    """A saved model, which starts in evaluation mode. Its state dict has the keys that the original's had."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.training = False
        self._inputs = model.inputs
        self._input_spec = trees.mapped(lambda value: value and model.inputs[value.index], model.arguments)
        # Keys come from the file, so they stay in lists and never become the names of attributes.
        self._tensors = tuple(member.tensor for member in model.members)
        self._keyed = [(key, member.tensor) for member in model.members for key in member.keys]
        self._persistable = frozenset(key for key, _ in self._keyed)
        self._evaluation = Replay(model, model.evaluation)
        self._training = model.training if isinstance(model.training, str) else Replay(model, model.training)

    def _own(self, kind: type) -> list[tuple[str, Any]]:
        return [(key, value) for key, value in self._keyed if isinstance(value, kind)] + super()._own(kind)

    def train(self, mode: bool = True) -> Self:
        if mode:
            self._for_training()
        return super().train(mode)

    def _for_training(self) -> Replay:
        if isinstance(self._training, str):
            raise RuntimeError(f"this model was saved without its training mode: {self._training}")
        return self._training

    def forward(self, *inputs: Any) -> Any:
        """Takes the inputs nested as `input_spec` had them, or one after another. Constant arguments are left out."""
        is_flat = all([isinstance(each, (Tensor, np.ndarray)) for each in inputs])  # noqa: C419
        given = inputs if is_flat else _gathered(self._input_spec, inputs)
        if len(given) != len(self._inputs):
            raise TypeError(f"the saved model takes {len(self._inputs)} tensors, not {len(given)}")
        tensors = [to_tensor(each) if isinstance(each, np.ndarray) else each for each in given]
        for spec, each in zip(self._inputs, tensors):
            if not fits(spec, each):
                raise ValueError(f"a {describe(each)} does not fit the saved model's {spec}")
        return (self._for_training() if self.training else self._evaluation)(*tensors, *self._tensors)


def _gathered(nest: Any, given: Any) -> Sequence[Any]:
    """Returns what is given in the places where the nest has inputs."""
    if isinstance(nest, dict):
        if not isinstance(given, dict):
            raise TypeError(f"the saved model takes a dict with the keys {list(nest)}, not a {describe(given)}")
        return [each for key in nest if nest[key] is not None for each in _gathered(nest[key], given[key])]
    if isinstance(nest, (list, tuple)):
        if not isinstance(given, (list, tuple)) or len(given) != len(nest):
            raise TypeError(f"the saved model takes {len(nest)} inputs where it is given a {describe(given)}")
        return [each for pair in zip(nest, given) for each in _gathered(*pair)]
    return [] if nest is None else [given]
