"""The neutral ops mean what CPython's instructions do, shown by a concrete interpreter of them."""

import builtins
import copy
import inspect
from types import CellType, FunctionType

import pytest
from frontend_programs import PROGRAMS, delegate, delegating, observe, wide

from sot.frontend import NULL, decode

END = object()


class Frame:
    def __init__(self, fn, args):
        self.fn = fn
        self.decoded = decode(fn.__code__)
        free = list(fn.__closure__ or ())
        self.slots = [*args, *[NULL] * (len(self.decoded.names) - len(args) - len(free)), *free]
        self.stack = []
        self.handled = None

    def run(self):
        """A generator that yields when the code suspends."""
        offset = self.decoded.start
        while True:
            instruction = self.decoded.instructions[offset]
            assert len(self.stack) == instruction.depth
            assert all(kind == "n" for kind, value in zip(instruction.stack, self.stack) if value is NULL)
            offset = instruction.next
            try:
                for name, *args in instruction.ops:
                    if name == "return":
                        return self.stack.pop()
                    if name in ("yield", "start_generator"):
                        self.stack.append((yield self.stack.pop() if name == "yield" else None))
                    elif (target := getattr(self, f"op_{name}")(*args)) is not None:
                        offset = target
                        break
            except Exception as error:
                if (handler := instruction.handler) is None:
                    raise
                self.stack[handler.depth :] = [instruction.offset] * handler.lasti + [error]
                offset = handler.target

    def take(self, count):
        return [self.stack.pop() for _ in range(count)][::-1]

    def op_const(self, value):
        self.stack.append(value)

    def op_null(self):
        self.stack.append(NULL)

    def op_unbind(self):
        pass

    def op_pop(self):
        self.stack.pop()

    def op_copy(self, n):
        self.stack.append(self.stack[-n])

    def op_swap(self, n):
        self.stack[-1], self.stack[-n] = self.stack[-n], self.stack[-1]

    def op_load(self, slot):
        if self.slots[slot] is NULL:
            raise UnboundLocalError
        self.stack.append(self.slots[slot])

    def op_store(self, slot):
        self.slots[slot] = self.stack.pop()

    def op_delete(self, slot):
        self.op_load(slot)
        self.stack.pop()
        self.slots[slot] = NULL

    def op_take(self, slot):
        self.stack.append(self.slots[slot])
        self.slots[slot] = NULL

    def op_make_cell(self, slot):
        self.slots[slot] = CellType() if self.slots[slot] is NULL else CellType(self.slots[slot])

    def op_load_deref(self, slot):
        self.stack.append(self.slots[slot].cell_contents)

    def op_store_deref(self, slot):
        self.slots[slot].cell_contents = self.stack.pop()

    def op_delete_deref(self, slot):
        del self.slots[slot].cell_contents

    def op_load_global(self, name):
        self.stack.append(eval(name, self.fn.__globals__))

    def op_store_global(self, name):
        self.fn.__globals__[name] = self.stack.pop()

    def op_delete_global(self, name):
        del self.fn.__globals__[name]

    def op_import(self, name):
        level, fromlist = self.take(2)
        self.stack.append(__import__(name, self.fn.__globals__, None, fromlist, level))

    def op_apply(self, fn, n):
        self.stack.append(fn(*self.take(n)))

    def op_spread(self, n):
        assert type(self.stack[-1]) is tuple and len(self.stack[-1]) == n
        self.stack += reversed(self.stack.pop())

    def op_call(self, n, names):
        fn, *args = [value for value in self.take(n + 2) if value is not NULL]
        split = len(args) - len(names)
        self.stack.append(self.invoke(fn, args[:split], dict(zip(names, args[split:]))))

    def op_call_ex(self, has_kwargs_slot):
        fn, args, *kwargs = [value for value in self.take(3 + has_kwargs_slot) if value is not NULL]
        self.stack.append(self.invoke(fn, args, kwargs[0] if kwargs else {}))

    def invoke(self, fn, args, kwargs):
        if fn is builtins.locals:
            return self.variables()
        if fn is eval:
            return eval(*args, self.fn.__globals__, self.variables())
        if fn is super and not args:
            variables = self.variables()
            return super(variables["__class__"], variables["self"])
        if fn is delegate or fn is delegating or getattr(fn, "__name__", "").endswith(("comp>", "genexpr>")):
            return interpret(fn, args)
        return fn(*args, **kwargs)

    def variables(self):
        bound = [
            (name, value) for name, value in zip(self.decoded.names, self.slots) if value not in (NULL, CellType())
        ]
        return {name: value.cell_contents if type(value) is CellType else value for name, value in bound}

    def op_function(self):
        self.stack.append(FunctionType(self.stack[-1], self.fn.__globals__, closure=placeholders(self.stack.pop())))

    def op_function_attr(self, name):
        value, fn = self.take(2)
        if name == "__closure__":
            fn = FunctionType(fn.__code__, fn.__globals__, closure=value)
        else:
            setattr(fn, name, dict(zip(value[::2], value[1::2])) if name == "__annotations__" else value)
        self.stack.append(fn)

    def op_jump(self, target):
        return target

    def op_branch(self, when, target):
        return target if bool(self.stack.pop()) is when else None

    def op_next(self, n):
        self.stack.append(next(self.stack[-n], END))

    def op_end_loop(self, pops, target):
        if self.stack[-1] is END:
            self.take(pops)
            return target

    def op_send(self, n, target):
        receiver, value = self.stack[-n], self.stack[-1]
        try:
            self.stack[-1] = next(receiver) if value is None else receiver.send(value)
        except StopIteration as stop:
            self.stack[-n:] = [stop.value]
            return target

    def op_raise(self, n):
        operands = self.take(n)
        if n == 2:
            raise operands[0] from operands[1]
        raise operands[0] if n else self.handled

    def op_reraise(self):
        raise self.stack.pop()

    def op_push_exc_info(self):
        self.stack.insert(-1, self.handled)
        self.handled = self.stack[-1]

    def op_pop_except(self):
        self.handled = self.stack.pop()


def placeholders(code):
    return tuple(CellType() for _ in code.co_freevars)


def interpret(fn, args):
    running = Frame(fn, args).run()
    try:
        next(running)
    except StopIteration as stop:
        return stop.value
    assert inspect.isgeneratorfunction(fn)
    return running


def without_details(observation):
    outcome, effects, _ = observation
    return outcome if isinstance(outcome, str) else outcome[:2], effects


EXPRESSIBLE = [(fn, args) for fn, args in [*PROGRAMS, (wide, (3,))] if not fn.__name__.startswith("opaque")]


@pytest.mark.parametrize(("fn", "args"), EXPRESSIBLE, ids=lambda each: getattr(each, "__name__", ""))
def test_interpreting_the_ops_matches_cpython(fn, args):
    expected = observe(lambda: fn(*copy.deepcopy(args)))
    actual = observe(lambda: interpret(fn, copy.deepcopy(args)))
    assert without_details(actual) == without_details(expected)
