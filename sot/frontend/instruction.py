"""The version-neutral instruction.

An instruction is a sequence of ops, each `(name, *arguments)`. Between instructions the stack is CPython's own,
slot for slot; within one, ops use it freely. Depths count from 1, the top.

    const value, null, pop, copy n, swap n      `copy` and `swap` may move a NULL
    load, store, delete, take, make_cell slot   on the raw slot; `take` unbinds and may push NULL; storing NULL unbinds
    load_deref, store_deref, delete_deref slot  on the cell in the slot
    load_global, store_global, delete_global name
    import name             pop the level and the from-list, push the module
    apply fn n              pop n values, push `fn(*values)`
    spread n                pop a tuple, push its n items reversed
    call n names            pop n arguments and two more slots; without their NULL, the first of those is the callable
    call_ex has_kwargs      likewise for an iterable of arguments and, if so, a slot with a mapping or NULL
    unbind                  if those two slots hold a builtin method, put its descriptor and its receiver there instead
    function                pop a code object, push a function
    function_attr name      set an attribute of the function on top to the value under it, and drop the value
    jump target
    branch when target      pop a value, and jump if its truth is `when`
    next n                  push the next item of the iterator at depth n, or an end marker
    end_loop n target       if the top is the end marker, pop n slots and jump
    return, raise n, reraise, push_exc_info, pop_except
    start_generator, yield  suspend (`yield` pops its value); resuming pushes the value sent
    send n target           send the top to the receiver at depth n. If that yields, the item replaces the top;
                            if it finishes, pop n slots, push its result and jump
    opaque reason           known, but only CPython can run it

A jump that is taken skips the rest of its instruction's ops.
"""

from typing import Any, NamedTuple

Op = tuple[Any, ...]
Position = tuple[int | None, int | None, int | None, int | None]


class UnknownInstruction(Exception):
    """The code holds an instruction whose meaning is not known here."""

    def __init__(self, description: str, lineno: int) -> None:
        super().__init__(description, lineno)
        self.lineno = lineno

    def __str__(self) -> str:
        return f"unknown bytecode instruction {self.args[0]}"


class Handler(NamedTuple):
    """On an exception: cut the stack to `depth`, push the offset if `lasti`, push the exception, go to `target`."""

    target: int
    depth: int
    lasti: bool


class Native(NamedTuple):
    """How CPython spells an instruction. Its bytes, with prefixes and caches, run up to `end`."""

    opcode: int
    arg: int
    end: int
    target: int | None
    position: Position


class Instruction(NamedTuple):
    offset: int
    ops: tuple[Op, ...]
    next: int | None
    target: int | None
    """Where one of the ops may jump."""
    line: int
    handler: Handler | None
    depth: int
    resumable: bool
    """Whether a segment may start or stop just before it."""
    stack: str
    """The kind of each stack slot before it, as `stack.py` spells them."""
    native: Native

    @property
    def ends_in_call(self) -> bool:
        """Whether a call's result is the last thing that it pushes, or is dropped."""
        names = [op[0] for op in self.ops[-2:]]
        return names == ["apply", "pop"] or (bool(names) and names[-1] in ("apply", "call", "call_ex"))

    def successors(self) -> list[int]:
        """Where control may go from here, by an exception too."""
        offsets = [] if self.handler is None else [self.handler.target]
        if self.target is not None:
            offsets.append(self.target)
        if self.next is not None:
            offsets.append(self.next)
        return offsets
