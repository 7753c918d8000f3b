"""Layers that run cells over a sequence."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.layer import Layer
from tensor.nn.layers.cells import GRUCell, LSTMCell, SimpleRNNCell, WeightedCell
from tensor.nn.layers.containers import LayerList
from tensor.ops.arguments import refuse
from tensor.ops.creation import zeros, zeros_like
from tensor.ops.network.recurrence import recur
from tensor.ops.search import where
from tensor.ops.shape import concat, stack, unbind, unsqueeze

_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _held(live: Tensor, new: Any, old: Any) -> Any:
    if isinstance(new, Tensor):
        return where(live, new, zeros_like(new) if old is None else old)
    return tuple([_held(live, part, None if old is None else old[index]) for index, part in enumerate(new)])


def _unrolled(
    cell: Layer, inputs: Tensor, states: Any, sequence_length: Tensor | None, time_major: bool, is_reverse: bool
) -> tuple[Tensor, Any]:
    """Calls the cell at each step. A sequence that has ended keeps its state."""
    axis = 0 if time_major else 1
    steps, outputs = unbind(inputs, axis), []
    order = range(len(steps))
    for time in order[::-1] if is_reverse else order:
        output, following = cell(steps[time]) if states is None else cell(steps[time], states)
        if sequence_length is not None:
            following = _held(unsqueeze(sequence_length > time, 1), following, states)
        states = following
        outputs.append(output)
    return stack(outputs[::-1] if is_reverse else outputs, axis), states


class RNN(Layer):
    """Runs a cell over a sequence."""

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        return _unrolled(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse)


class BiRNN(Layer):
    """Runs one cell forwards and another backwards, and joins their outputs."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        first, last = (None, None) if initial_states is None else initial_states
        forwards, first = _unrolled(self.cell_fw, inputs, first, sequence_length, self.time_major, False)
        backwards, last = _unrolled(self.cell_bw, inputs, last, sequence_length, self.time_major, True)
        return concat([forwards, backwards], -1), (first, last)


class _Stack(LayerList):
    """As in Paddle's checkpoints, each parameter has two keys: `0.cell.weight_ih` and `weight_ih_l0`."""

    _cell: type[WeightedCell]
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
                cell = self._new_cell(width, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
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
                output, final = self._run(cell, inputs, start, sequence_length, index == 1)
                outputs.append(output)
                finals.append(final)
            inputs = concat(outputs, -1) if len(outputs) > 1 else outputs[0]
        parts = unbind(stack(finals, 1))
        return inputs, tuple(parts) if self._cell is LSTMCell else parts[0]

    def _new_cell(self, width: int, *attrs: Any) -> WeightedCell:
        return self._cell(width, self.hidden_size, *attrs)

    def _run(self, cell: Layer, inputs: Tensor, start: Tensor, lengths: Tensor | None, is_reverse: bool) -> Any:
        parameters = [getattr(cell, each) for each in _PARAMETERS]
        return recur(self._mode, inputs, start, parameters, lengths, self.time_major, is_reverse)

    def _starts(self, inputs: Tensor, states: Any) -> list[Any]:
        """Each cell's first state, with its parts stacked."""
        name, count = type(self).__name__, self.num_layers * len(self._ways)
        if inputs.ndim != 3 or inputs.shape[2] != self.input_size:
            raise ValueError(
                f"{name}: inputs of shape {inputs.shape} must have 3 axes, the last of size {self.input_size}"
            )
        wanted = [count, inputs.shape[1 if self.time_major else 0], self.hidden_size]
        if states is None:
            return unbind(zeros([2 if self._cell is LSTMCell else 1, *wanted], inputs.dtype), 1)
        parts = [states[0], states[1]] if self._cell is LSTMCell else [states]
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


class SimpleRNN(_Stack):
    """Unlike `LSTM` and `GRU`, it calls its cells at each step."""

    _cell = SimpleRNNCell

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        self.activation, attrs = activation, (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)

    def _new_cell(self, width: int, *attrs: Any) -> WeightedCell:
        return SimpleRNNCell(width, self.hidden_size, self.activation, *attrs)

    def _run(self, cell: Layer, inputs: Tensor, start: Tensor, lengths: Tensor | None, is_reverse: bool) -> Any:
        outputs, final = _unrolled(cell, inputs, start[0], lengths, self.time_major, is_reverse)
        if lengths is not None:
            is_live = F.sequence_mask(lengths, inputs.shape[0 if self.time_major else 1], "bool")
            outputs = where(unsqueeze(is_live.T if self.time_major else is_live, -1), outputs, 0.0)
        return outputs, unsqueeze(final, 0)
