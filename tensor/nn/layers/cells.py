"""Recurrent cells: one step of a sequence."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Constant, Uniform
from tensor.nn.layer import Layer
from tensor.nn.parameter import ParamAttr
from tensor.ops.arguments import refuse
from tensor.ops.creation import full, zeros
from tensor.ops.elementwise import tanh
from tensor.ops.products import matmul
from tensor.ops.shape import split


class RNNCellBase(Layer):
    """A cell's `forward(inputs, states)` gives its output and its next states. `state_shape` leaves out the batch."""

    state_shape: Any

    def get_initial_states(
        self, batch_ref: Tensor, shape: Any = None, dtype: Any = None, init_value: float = 0.0, batch_dim_idx: int = 0
    ) -> Any:
        shape = self.state_shape if shape is None else shape
        if not isinstance(shape[0], int):
            return tuple([self.get_initial_states(batch_ref, each, dtype, init_value, batch_dim_idx) for each in shape])
        sizes = shape[1:] if shape[0] == -1 else shape
        return full([batch_ref.shape[batch_dim_idx], *sizes], init_value, dtype or self._dtype)


class WeightedCell(RNNCellBase):
    """A cell with one matrix for its input and one for its state, each with a block of rows for every gate."""

    _gates: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.state_shape = input_size, hidden_size, (hidden_size,)
        refuse(type(self).__name__, "a weight_attr of False", weight_ih_attr is False or weight_hh_attr is False)
        width, initializer = self._gates * hidden_size, Uniform(-(hidden_size**-0.5), hidden_size**-0.5)
        # Paddle's checkpoints hold a switched-off bias as frozen zeros.
        biases = [
            ParamAttr(None, Constant(0.0), trainable=False) if attr is False else attr
            for attr in (bias_ih_attr, bias_hh_attr)
        ]
        self.weight_ih = self.create_parameter([width, input_size], weight_ih_attr, None, False, initializer)
        self.weight_hh = self.create_parameter([width, hidden_size], weight_hh_attr, None, False, initializer)
        self.bias_ih = self.create_parameter([width], biases[0], None, True, initializer)
        self.bias_hh = self.create_parameter([width], biases[1], None, True, initializer)

    def _zeros(self, inputs: Tensor) -> Tensor:
        return zeros([inputs.shape[0], self.hidden_size], inputs.dtype)

    def _projected(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            matmul(inputs, self.weight_ih, transpose_y=True) + self.bias_ih,
            matmul(hidden, self.weight_hh, transpose_y=True) + self.bias_hh,
        )


class SimpleRNNCell(WeightedCell):
    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNNCell: activation must be 'tanh' or 'relu', not {activation!r}")
        super().__init__(input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        self.activation = activation

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        given, carried = self._projected(inputs, self._zeros(inputs) if states is None else states)
        hidden = tanh(given + carried) if self.activation == "tanh" else F.relu(given + carried)
        return hidden, hidden


class LSTMCell(WeightedCell):
    _gates = 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        refuse("LSTMCell", "proj_size", proj_size)
        super().__init__(input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        self.state_shape = (hidden_size,), (hidden_size,)

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, cell = (self._zeros(inputs), self._zeros(inputs)) if states is None else states
        given, carried = self._projected(inputs, hidden)
        write, keep, candidate, show = split(given + carried, 4, axis=-1)
        cell = F.sigmoid(keep) * cell + F.sigmoid(write) * tanh(candidate)
        hidden = F.sigmoid(show) * tanh(cell)
        return hidden, (hidden, cell)


class GRUCell(WeightedCell):
    _gates = 3

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self._zeros(inputs) if states is None else states
        given, carried = self._projected(inputs, hidden)
        x, h = split(given, 3, axis=-1), split(carried, 3, axis=-1)
        candidate = tanh(x[2] + F.sigmoid(x[0] + h[0]) * h[2])
        hidden = (hidden - candidate) * F.sigmoid(x[1] + h[1]) + candidate
        return hidden, hidden
