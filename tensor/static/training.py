"""Makes a static program train its parameters."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tensor.autograd import ir_backward
from tensor.core import Tensor, describe, mode
from tensor.static.building import default_main_program
from tensor.static.program import Program, Update


def minimize(
    optimizer: Any,
    loss: Tensor,
    startup_program: Program | None = None,
    parameters: Sequence[Tensor | str] | None = None,
    no_grad_set: Collection[Tensor | str] | None = None,
) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
    """Adds the loss's gradients to the current program, each run of which then ends with a step of the optimizer.

    Returns the new operations, and each parameter with its gradient. Nothing is added to the startup program.
    """
    program = default_main_program()
    if id(loss) not in program._variables or not isinstance(startup_program, Program | None):
        raise ValueError(f"minimize: the loss, a {describe(loss)}, must be a variable of the current program")

    def is_among(x: Tensor, listed: Collection[Tensor | str]) -> bool:
        return any(x.name == each if isinstance(each, str) else x is each for each in listed)

    chosen = [
        slot.parameter
        for slot in optimizer._slots
        if (parameters is None or is_among(slot.parameter, parameters))
        and not is_among(slot.parameter, no_grad_set or ())
    ]
    with mode.switched(is_static=False, recorder=None):  # State that was made in static mode has no elements.
        for slot in optimizer._slots:
            if any(type(x._data) is not np.ndarray for x in slot.state):
                optimizer._start(slot)
    count = len(program.ops)
    grads = ir_backward.grad(loss, chosen, allow_unused=True)
    pairs = [(x, grad) for x, grad in zip(chosen, grads) if grad is not None]
    if not pairs:
        raise ValueError("minimize: the loss depends on none of the optimizer's trainable parameters")
    program._updates.append(Update(optimizer, pairs))
    return program.ops[count:], pairs
