"""Second names for parameters."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def aliased(**aliases: str) -> Callable[[F], F]:
    """Lets a function take further keywords: with `aliased(input="x")`, `input=` means `x=`."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            renamed = {aliases.get(key, key): value for key, value in kwargs.items()}
            if len(renamed) < len(kwargs):
                raise TypeError(f"{function.__name__}: two of the keywords {list(kwargs)} name one argument")
            return function(*args, **renamed)

        return cast(F, wrapper)

    return decorate
