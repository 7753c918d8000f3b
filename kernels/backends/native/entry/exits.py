"""Emits the ways out of a graph's functions.

An exit is data: its code only names its record, and one call of `runtime/leaving.py` makes the tuple for all of them.
A graph's first few ordinary exits are boxed inline instead, which saves a small graph some nanoseconds a call.

A function other than the main one leaves that tuple in the run's `outcome` and reports failure, so that its caller
takes an exit in turn. When the run is *abandoned* there is no tuple, and each caller only releases what it holds.
"""

from sot_kernels.backends.native.entry import boxing, capi
from sot_kernels.backends.native.entry.outputs import Outputs, Records
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.values import I64, PTR, U8, Value
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.backends.native.runtime import leaving, polling
from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.graph import DECLINED, MISMATCH, Exit, Node, Poll

_ANSWERS = {DECLINED: (DECLINED.number,), MISMATCH: (MISMATCH.number,)}
_MOST_INLINE_ITEMS = 16  # In all the tuples that are boxed inline.
_OUT_OF_MEMORY, _TRIPPED = 1, 2  # Why a run is abandoned.


class Exits:
    def __init__(self, scope: Scope, records: Records) -> None:
        self.scope, self.fn, self._records = scope, scope.fn, records
        # Where the graph answers that it has done nothing. Only the main function may miss.
        self.refusals = {DECLINED: self.fn.label(), MISMATCH: self.fn.label()}
        self._labels: dict[tuple[Exit, bool], str] = {}  # By the exit, and by whether an error follows its outputs.
        self._positions: dict[Exit, int] = {}
        self._inline_items = _MOST_INLINE_ITEMS if scope.is_main else 0
        self._result, self._done = self.fn.zeroed(PTR), self.fn.label()
        self._outcome, self._abandoned = scope.shared("outcome", PTR), scope.shared("abandoned", U8)

    def require(self, condition: Value, exit_: Exit) -> None:
        self.fn.jump_unless(condition, self._failure(exit_))

    def fail_if(self, condition: Value, exit_: Exit) -> None:
        self.fn.jump_if(condition, self._label(exit_, has_error=exit_ is not MISMATCH), rare=True)

    def fail(self, exit_: Exit) -> None:
        """Everything that the exit reads must still be held. A pending exception goes with it."""
        self.fn.jump(self._failure(exit_))

    def _failure(self, exit_: Exit) -> str:
        return (
            self.refusals[MISMATCH]
            if exit_ is MISMATCH and self.scope.is_main
            else self._label(exit_, exit_ is not MISMATCH)
        )

    def _label(self, exit_: Exit, has_error: bool) -> str:
        if (exit_, has_error) not in self._labels:
            self._labels[exit_, has_error] = self.fn.label()
            self._positions.setdefault(exit_, self.fn.position)
        return self._labels[exit_, has_error]

    def poll(self, poll: Poll) -> None:
        self.require(polling.goes_on(self.scope.constant(polling.terms_of(poll))), poll.exit)

    def leave(self, exit_: Exit) -> None:
        """Takes the exit that ends a block."""
        scope, fn = self.scope, self.fn
        if exit_ in _ANSWERS and scope.is_main:
            fn.jump(self.refusals[exit_])
        elif len(exit_.outputs) < self._inline_items:
            self._inline_items -= 1 + len(exit_.outputs)
            holder = Node("result", "object")
            result = boxing.new_tuple(scope, scope.results, holder, exit_.outputs, first=1)
            boxing.item(result, 0).store(retain(scope.constant(exit_.number)))
            self._result.set(retain(result))
            scope.results.forget(holder)
            fn.jump(self._done)
        else:
            fn.jump(self._label(exit_, has_error=False))

    def finish(self) -> Value:
        """Emitted once, last: what every way out ends in. Returns the main function's result."""
        scope, fn = self.scope, self.fn
        if self._labels:
            self._emit_recorded()
        if scope.is_main:
            self._emit_refusals()
        else:
            for label, reason in (scope.out_of_memory, _OUT_OF_MEMORY), (self.refusals[DECLINED], _TRIPPED):
                fn.start(label)
                self._abandoned.set(reason)
                fn.jump(self._done)
        fn.start(self._done)
        for slots in scope.results, scope.references, scope.memory:
            slots.release_all()
        scope.frame.allocate()
        return self._result.get()

    def _emit_recorded(self) -> None:
        scope, fn, frame = self.scope, self.fn, self.scope.frame
        outputs = Outputs(scope, self._records, self._positions)
        record, common = fn.allocate("i64"), fn.label()
        for (exit_, has_error), label in self._labels.items():
            checkpoint()
            fn.start(label)
            # Otherwise LLVM would merge the exits' blocks into one huge phi, in quadratic time.
            record.store(fn.const(I64, outputs.record(exit_, has_error)), volatile=True)
            fn.jump(common)
        fn.start(common)
        if scope.run.has_functions and scope.is_main:
            fn.jump_if(self._abandoned.get().eq(_TRIPPED), self.refusals[DECLINED])
        if scope.run.has_functions:
            fn.jump_if(self._abandoned.get().ne(0), scope.out_of_memory if scope.is_main else self._done)
        spilled = fn.scratch(8 * len(frame.outer))
        for index, outer in enumerate(frame.outer.values()):
            (spilled + 8 * index).store(frame.address_of(outer))
        result = leaving.leave(
            scope.constants(), record.load(I64), frame.address_of(frame), spilled, self._outcome.get()
        )
        (self._result if scope.is_main else self._outcome).set(result)
        fn.branch(result.eq(0), scope.out_of_memory, self._done, rare=True)

    def _emit_refusals(self) -> None:
        scope, fn = self.scope, self.fn
        fn.start(scope.out_of_memory)
        # If nothing has happened yet, NumPy gets to raise the error itself.
        with fn.when(scope.has_acted.get()):
            with fn.when(capi.call(fn, PTR, "PyErr_Occurred").eq(0)):
                capi.call(fn, PTR, "PyErr_NoMemory")
            fn.jump(self._done)
        capi.run(fn, "PyErr_Clear")
        for exit_, answer in _ANSWERS.items():
            fn.start(self.refusals[exit_])
            self._result.set(retain(scope.constant(answer)))
            fn.jump(self._done)
