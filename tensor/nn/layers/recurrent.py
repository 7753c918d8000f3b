"""Recurrent layers."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Constant, Uniform
from tensor.nn.layer import Layer
from tensor.nn.layers.containers import LayerList
from tensor.nn.parameter import ParamAttr
from tensor.ops.arguments import refuse
from tensor.ops.creation import zeros, zeros_like
from tensor.ops.elementwise import tanh
from tensor.ops.network.recurrence import recur
from tensor.ops.products import matmul
from tensor.ops.search import where
from tensor.ops.shape import concat, split, stack, unbind, unsqueeze

_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class _Cell(Layer):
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
        self.input_size, self.hidden_size = input_size, hidden_size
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


class LSTMCell(_Cell):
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

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, cell = (self._zeros(inputs), self._zeros(inputs)) if states is None else states
        given, carried = self._projected(inputs, hidden)
        write, keep, candidate, show = split(given + carried, 4, axis=-1)
        cell = F.sigmoid(keep) * cell + F.sigmoid(write) * tanh(candidate)
        hidden = F.sigmoid(show) * tanh(cell)
        return hidden, (hidden, cell)


class GRUCell(_Cell):
    _gates = 3

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self._zeros(inputs) if states is None else states
        given, carried = self._projected(inputs, hidden)
        x, h = split(given, 3, axis=-1), split(carried, 3, axis=-1)
        candidate = tanh(x[2] + F.sigmoid(x[0] + h[0]) * h[2])
        hidden = (hidden - candidate) * F.sigmoid(x[1] + h[1]) + candidate
        return hidden, hidden


def _held(live: Tensor, new: Any, old: Any) -> Any:
    if isinstance(new, Tensor):
        return where(live, new, zeros_like(new) if old is None else old)
    return tuple([_held(live, part, None if old is None else old[index]) for index, part in enumerate(new)])


class RNN(Layer):
    """Runs a cell over a sequence."""

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        """A sequence that has ended keeps its state."""
        axis, states = 0 if self.time_major else 1, initial_states
        steps, outputs = unbind(inputs, axis), []
        order = range(len(steps))
        for time in order[::-1] if self.is_reverse else order:
            output, following = self.cell(steps[time]) if states is None else self.cell(steps[time], states)
            if sequence_length is not None:
                following = _held(unsqueeze(sequence_length > time, 1), following, states)
            states = following
            outputs.append(output)
        return stack(outputs[::-1] if self.is_reverse else outputs, axis), states


class _Stack(LayerList):
    """As in Paddle's checkpoints, each parameter has two keys: `0.cell.weight_ih` and `weight_ih_l0`."""

    _cell: type[_Cell]
    _mode: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"{type(self).__name__}: direction must be 'forward' or 'bidirect', not {direction!r}")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.time_major, self.dropout = time_major, dropout
        self._ways = ("cell",) if direction == "forward" else ("cell_fw", "cell_bw")
        for depth in range(num_layers):
            level, width = Layer("rnn_level"), hidden_size * len(self._ways) if depth else input_size
            for way, suffix in zip(self._ways, ("", "_reverse")):
                cell = self._cell(width, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
                level.add_sublayer(way, cell)
                for each in _PARAMETERS:
                    self.add_parameter(f"{each}_l{depth}{suffix}", getattr(cell, each))
            self.append(level)

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        starts, finals = self._starts(inputs, initial_states), []
        for depth, level in enumerate(self._members):
            inputs = F.dropout(inputs, self.dropout, training=self.training) if depth else inputs
            outputs = []
            for index, way in enumerate(self._ways):
                start, cell = starts[depth * len(self._ways) + index], getattr(level, way)
                parameters = [getattr(cell, each) for each in _PARAMETERS]
                output, final = recur(
                    self._mode, inputs, start, parameters, sequence_length, self.time_major, index == 1
                )
                outputs.append(output)
                finals.append(final)
            inputs = concat(outputs, -1) if len(outputs) > 1 else outputs[0]
        parts = unbind(stack(finals, 1))
        return inputs, parts[0] if self._cell is GRUCell else tuple(parts)

    def _starts(self, inputs: Tensor, states: Any) -> list[Any]:
        """Each cell's first state, with its parts stacked."""
        name, count = type(self).__name__, self.num_layers * len(self._ways)
        if inputs.ndim != 3 or inputs.shape[2] != self.input_size:
            raise ValueError(
                f"{name}: inputs of shape {inputs.shape} must have 3 axes, the last of size {self.input_size}"
            )
        wanted = [count, inputs.shape[1 if self.time_major else 0], self.hidden_size]
        if states is None:
            return unbind(zeros([1 if self._cell is GRUCell else 2, *wanted], inputs.dtype), 1)
        parts = [states] if self._cell is GRUCell else [states[0], states[1]]
        for part in parts:
            if list(part.shape) != wanted:
                raise ValueError(
                    f"{name}: inputs of shape {inputs.shape} need states of shape {wanted}, not {part.shape}"
                )
        return unbind(stack(parts), 1)


class LSTM(_Stack):
    _cell, _mode = LSTMCell, "LSTM"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        refuse("LSTM", "proj_size", proj_size)
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)


class GRU(_Stack):
    _cell, _mode = GRUCell, "GRU"
