"""What kind of thing each stack slot holds, as one character a slot, followed through an instruction's ops."""

from sot.frontend.instruction import Handler, Op

VALUE = "v"
NULLABLE = "n"
"""NULL or an object: half of a call's pair, or a variable set aside by a comprehension."""
HELD = "h"
"""Part of the handling of an exception, which cannot be moved to another frame."""

_PUSH_VALUE = frozenset(("const", "load", "load_deref", "load_global", "next", "start_generator"))
_POP_ONE = frozenset(("pop", "store", "store_deref", "store_global", "pop_except", "function_attr", "import"))
_UNCHANGED = frozenset(("delete", "delete_deref", "delete_global", "make_cell", "function", "unbind", "yield"))
_LEAVE = frozenset(("return", "raise", "reraise"))


def at_handler(stack: str, handler: Handler) -> str:
    return stack[: handler.depth] + HELD * (1 + handler.lasti)


def resize(stack: str, change: int) -> str:
    return stack[:change] if change < 0 else stack + VALUE * change


def follow(ops: tuple[Op, ...], stack: str) -> tuple[str | None, int | None, str]:
    """The stack on falling through (None if control cannot), the target of any jump, and the stack there."""
    target, jumped = None, ""
    for op in ops:
        name = op[0]
        if name in _PUSH_VALUE:
            stack += VALUE
        elif name in _POP_ONE:
            stack = stack[:-1]
        elif name == "apply":
            stack = stack[: len(stack) - op[2]] + VALUE
        elif name == "call" or name == "call_ex":
            stack = stack[: -op[1] - (2 if name == "call" else 3)] + VALUE
        elif name == "null" or name == "take":
            stack += NULLABLE
        elif name == "copy":
            stack += stack[-op[1]]
        elif name == "swap":
            slots = list(stack)
            slots[-1], slots[-op[1]] = slots[-op[1]], slots[-1]
            stack = "".join(slots)
        elif name == "spread":
            stack = stack[:-1] + VALUE * op[1]
        elif name == "push_exc_info":
            stack = stack[:-1] + HELD + VALUE
        elif name == "branch":
            stack = stack[:-1]
            target, jumped = op[2], stack
        elif name == "end_loop":
            target, jumped = op[2], stack[: -op[1]]
        elif name == "send":
            target, jumped = op[2], stack[: -op[1]] + VALUE
        elif name == "jump":
            return None, op[1], stack
        elif name in _LEAVE:
            return None, None, ""
        else:
            assert name in _UNCHANGED, name
    return stack, target, jumped
