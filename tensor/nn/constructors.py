"""Makes the error for a wrong argument name the class that the user called.

Python names the function instead, so `Conv2D()` would blame `_Conv.__init__()`, a base that no user has heard of.
"""

from collections.abc import Iterable
from types import FunctionType
from typing import Any


def name_after_classes(public: Iterable[Any]) -> None:
    """Gives each class among these that inherits `__init__` from a hidden base a copy under its own name."""
    classes = {each for each in public if isinstance(each, type)}
    for cls in classes:
        owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
        if owner not in classes:
            inherited = vars(owner)["__init__"]
            own = FunctionType(
                inherited.__code__, inherited.__globals__, None, inherited.__defaults__, inherited.__closure__
            )
            own.__kwdefaults__, own.__annotations__ = inherited.__kwdefaults__, inherited.__annotations__
            own.__qualname__ = f"{cls.__name__}.__init__"
            cls.__init__ = own  # type: ignore[misc]
