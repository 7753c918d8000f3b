"""Runs static programs as native code."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.jit import Jitted
from tensor.core import Tensor, arrays, clock, describe, mode, tape, trees, wrap
from tensor.core.arrays import Array
from tensor.ops.arguments import refuse, require_cpu
from tensor.static.building import default_main_program
from tensor.static.input_spec import fits
from tensor.static.operation import Operation, tensors_in
from tensor.static.program import Program


class Executor:
    def __init__(self, place: Any = None) -> None:
        require_cpu("Executor", "place", place)

    def run(
        self,
        program: Program | None = None,
        feed: dict[str, Any] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """The values of `fetch_list`, flattened. Without a program, it runs the current one.

        What is compiled is always kept, whatever `use_program_cache` says.
        """
        refuse("Executor.run", "feed_var_name", feed_var_name != "feed")
        refuse("Executor.run", "fetch_var_name", fetch_var_name != "fetch")
        refuse("Executor.run", "scope", scope is not None)
        refuse("Executor.run", "use_prune", use_prune)
        program, feed = program or default_main_program(), feed or {}
        if any(not each.results for each in program.ops):
            raise ValueError("Executor.run: a concrete_program lists its ops, but only its function can be called")
        if unknown := sorted(set(feed) - set(program._feeds)):
            raise ValueError(f"Executor.run: the program has no input named {', '.join(unknown)}")
        fetched = [_fetched(program, each) for each in trees.leaves([] if fetch_list is None else fetch_list)]
        count = len(fetched)
        fetched += [grad for update in program._updates for _, grad in update.pairs]
        key = tuple(program.ops), tuple(map(id, fetched))
        if key not in program._compiled:
            program._compiled[key] = _Compiled(program, fetched)
        compiled: _Compiled = program._compiled[key]
        values = [_fed(x, program, feed) if id(x) in program._variables else x._data for x in compiled.inputs]
        results = compiled.run(*values)
        for position in compiled.written:
            clock.written(values[position])
        grads = iter(results[count:])
        for update in program._updates:
            _step(update.optimizer, {id(x): wrap(next(grads)) for x, _ in update.pairs})
        return list(results[:count]) if return_numpy else list(map(Tensor, results[:count]))


def _step(optimizer: Any, grads: dict[int, Tensor]) -> None:
    """Steps with these gradients, by the parameters' ids, and leaves the parameters with none."""
    with mode.switched(is_static=False, recorder=None):
        for slot in optimizer._slots:
            slot.parameter._grad, slot.parameter._is_cleared = grads.get(id(slot.parameter)), False
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)


def _fetched(program: Program, item: Any) -> Tensor:
    item = program._feeds[item][0] if isinstance(item, str) and item in program._feeds else item
    if not isinstance(item, Tensor) or not (id(item) in program._variables or type(item._data) is np.ndarray):
        raise ValueError(f"Executor.run: fetch_list holds a {describe(item)} that is no variable of this program")
    return item


def _fed(x: Tensor, program: Program, feed: dict[str, Any]) -> Array:
    name, spec = next((name, spec) for name, (variable, spec) in program._feeds.items() if variable is x)
    if name not in feed:
        raise ValueError(f"Executor.run: feed has no value for {name!r}")
    value = np.array(feed[name])
    if not fits(spec, value):
        raise ValueError(f"Executor.run: {name!r} is a {describe(x)}, but is fed a {value.dtype}{list(value.shape)}")
    return value


class _Compiled:
    """The operations that some results need, and those that write."""

    def __init__(self, program: Program, fetched: Sequence[Tensor]) -> None:
        self._fetched = fetched
        self._operations: list[Operation] = []
        needed = {id(x): x for x in fetched}
        for each in reversed(program.ops):
            if each.label != "data" and (each.label == "set_value" or any(id(x) in needed for x in each.results)):
                self._operations.insert(0, each)
                needed.update((id(x), x) for x in each.operands + (each.forward.results if each.forward else []))
        made = {id(x) for each in self._operations for x in each.results}
        self.inputs = [x for key, x in needed.items() if key not in made]
        self.written: list[int] = []
        self.run = Jitted(self._replay)

    def _replay(self, *inputs: Array) -> list[Array]:
        start = clock.now()
        values = dict(zip(map(id, self.inputs), inputs))
        tapes: dict[Operation, tuple[list[Tensor], list[Tensor]]] = {}
        for each in self._operations:
            if each.forward is None:
                result, leaves = each.apply(values[id(x)] for x in each.operands)
                tapes[each] = tensors_in(result), leaves
                found = [x._data for x in tapes[each][0]]
            else:
                given = [None if x is None else values[id(x)] for x in each.arguments]
                found = [grad for grad in pulled(*tapes[each.forward], given) if grad is not None]
            values.update(zip(map(id, each.results), found, strict=True))
        self.written = [position for position, value in enumerate(inputs) if not clock.is_intact(value, start)]
        return [arrays.array(values[id(x)], order="C") for x in self._fetched]


def pulled(results: Sequence[Tensor], leaves: Sequence[Tensor], grads: Sequence[Array]) -> list[Array]:
    """One operation's gradient, or None, for each operand."""
    seeds = [(x._node or x, grad) for x, grad in zip(results, grads) if grad is not None]
    found = {id(leaf): arrays.asarray(grad) for leaf, grad in tape.backpropagate(seeds, retain=True)}
    return [found.get(id(leaf)) for leaf in leaves]
