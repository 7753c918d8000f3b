"""Replaces the keys of a stored state dict that only the saving program's own classes could rebuild.

A checkpoint from an earlier release may have any object as a key or as a tensor's name. The tensors are sound, so such
a key becomes the values that it was made from: `Split.TRAIN` becomes `"train"`, and a named tuple a tuple. Both still
equal the original if it was a `StrEnum`, an `IntEnum` or a tuple. Any other key becomes text that describes it.
"""

import itertools
import warnings
from typing import Any

from tensor.io import nests
from tensor.io.layout import NAMES
from tensor.io.unpickling import PLAIN, Foreign, foreign_name, is_array


def with_plain_keys(nest: Any, place: str) -> Any:
    """Returns an unpickled nest with plain keys and tensor names, and warns if that changed any."""
    if not nests.holds(nest, _is_foreign):
        return nest
    replaced: list[Any] = []

    def replacement(value: Any) -> Any:
        if not nests.holds(value, _is_foreign):
            return value
        replaced.append(value)
        return nests.mapped(value, _plain)

    def renamed(value: Any) -> Any:
        return (replacement(value[0]), value[1]) if _has_foreign_name(value) else value

    if isinstance(nest, dict) and isinstance(nest.get(NAMES), dict):
        keys: dict[Any, Any] = {}
        taken = set(nest)
        for key in nest:
            new = replacement(key)
            spares = (f"{key!r} #{number}" for number in itertools.count(len(keys)))
            while new is not key and new in taken:
                new = next(spares)
            keys[key] = new
            taken.add(new)
        names = {keys[key]: replacement(name) for key, name in nest[NAMES].items() if key in keys}
        nest = {keys[key]: value for key, value in nest.items()} | {NAMES: names}
    nest = nests.mapped(nest, renamed, is_leaf=_has_foreign_name)
    if replaced and not nests.holds(nest, _is_foreign):
        warnings.warn(
            f"load: {place} has keys or names such as {replaced[0]!r}, and load runs no code to rebuild them; "
            f"they are replaced by plain values such as {nests.mapped(replaced[0], _plain)!r}",
            stacklevel=4,
        )
    return nest


def _is_foreign(value: Any) -> bool:
    return foreign_name(value) is not None


def _has_foreign_name(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], Foreign) and is_array(value[1])


def _plain(value: Any) -> Any:
    if not isinstance(value, Foreign):
        return foreign_name(value) or value
    arguments = value.arguments
    if arguments and value.state is None and all(isinstance(each, PLAIN) for each in arguments):
        return arguments[0] if len(arguments) == 1 else arguments
    return repr(value)
