"""Emits the ways out of a graph's entry."""

from sot_kernels.backends.native.entry import boxing, capi
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, PTR, Value
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED
from sot_kernels.ir.graph import DECLINED, MISS, Exit, Interrupted, Node, Paused, Poll

_REFUSALS = {DECLINED: (DECLINED.number,), MISS: (MISS.number,)}
_FAILED = Exit(DECLINED.number)  # Unlike DECLINED itself, it takes a pending exception along.


class Exits:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.fn = scope, scope.fn
        self.labels: dict[Exit, str] = {MISS: self.fn.label(), DECLINED: self.fn.label()}
        self._result, self._done = self.fn.zeroed(PTR), self.fn.label()

    def require(self, condition: Value, exit_: Exit) -> None:
        with self.fn.when(~condition, rare=True):
            self.fail(exit_)

    def fail(self, exit_: Exit) -> None:
        """An exit's code is emitted where it is first needed, while everything that it reads is still held."""
        exit_ = _FAILED if exit_ is DECLINED else exit_
        if exit_ in self.labels:
            self.fn.jump(self.labels[exit_])
        else:
            self.labels[exit_] = self.fn.label()
            self.fn.start(self.labels[exit_])
            self.leave(exit_, failed=True)

    def poll(self, poll: Poll) -> None:
        scope, fn = self.scope, self.fn
        must_leave = fn.const(BOOL, 1)
        if poll.must_leave:
            result = capi.call(fn, PTR, "PyObject_CallNoArgs", scope.constant(poll.must_leave))
            capi.run(fn, "Py_DecRef", result)
            with fn.when(result.eq(0), rare=True):
                error = self._take_exception()
                capi.run(fn, "PyErr_SetObject", scope.constant(Interrupted), error)
                capi.run(fn, "Py_DecRef", error)
                self.fail(poll.exit)
            must_leave = result.eq(scope.constant(True))
        with fn.when(must_leave, rare=True):
            if poll.pauses:
                capi.run(fn, "PyErr_SetObject", scope.constant(Paused), scope.constant(None))
            self.fail(poll.exit)

    def leave(self, exit_: Exit, failed: bool) -> None:
        scope, fn = self.scope, self.fn
        if exit_ in _REFUSALS:
            fn.jump(self.labels[exit_])
            return
        holder, error = Node("result", "object"), Node("error", "object")
        if failed:
            scope.results.put(error, exception := self._take_exception())
        result = boxing.new_tuple(scope, scope.results, holder, exit_.outputs, first=1, extra=failed)
        boxing.item(result, 0).store(scope.new_reference(scope.constant(exit_.number)))
        if failed:
            boxing.item(result, 1 + len(exit_.outputs)).store(scope.new_reference(exception))
        self._result.set(scope.new_reference(result))
        scope.results.forget(holder, error)
        fn.jump(self._done)

    def _take_exception(self) -> Value:
        """A new reference to the pending exception, which is cleared, or to None."""
        fn = Function(self.fn.module, PTR, [PTR])
        with fn.when(capi.call(fn, PTR, "PyErr_Occurred").eq(0)):
            capi.run(fn, "Py_IncRef", fn.params[0])
            fn.ret(fn.params[0])
        places = [fn.scratch(24) + 8 * index for index in range(3)]
        capi.run(fn, "PyErr_Fetch", *places)
        capi.run(fn, "PyErr_NormalizeException", *places)
        for place in places[::2]:
            capi.run(fn, "Py_DecRef", place.load(PTR))
        fn.ret(places[1].load(PTR))
        return self.fn.call(PTR, fn.module.share(fn, UNOPTIMIZED), self.scope.constant(None))

    def finish(self) -> Value:
        """Emitted once, last: what every way out ends in. Returns the entry's result."""
        scope, fn = self.scope, self.fn
        fn.start(scope.out_of_memory)
        # If nothing has happened yet, NumPy gets to raise the error itself.
        with fn.when(scope.has_acted.get()):
            with fn.when(capi.call(fn, PTR, "PyErr_Occurred").eq(0)):
                capi.call(fn, PTR, "PyErr_NoMemory")
            fn.jump(self._done)
        capi.run(fn, "PyErr_Clear")
        for exit_, answer in _REFUSALS.items():
            fn.start(self.labels[exit_])
            self._result.set(scope.new_reference(scope.constant(answer)))
            fn.jump(self._done)
        fn.start(self._done)
        for slots in scope.results, scope.references, scope.memory:
            slots.release_all()
        return self._result.get()
