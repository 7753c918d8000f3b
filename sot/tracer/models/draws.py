"""Draws from the standard library's `random`. Its other methods, such as `uniform`, are traced in terms of these."""

import functools
import random
import types

from sot.tracer.calls import models
from sot.tracer.heap import dicts
from sot.tracer.models import arrays, attributes
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value
from sot_kernels.arrays.python_draws import METHODS
from sot_kernels.errors import Unsupported

_ORIGINALS = {name: getattr(random.Random, name) for name in METHODS}
_CALLED_BY_OTHERS = ("random", "getrandbits", "_randbelow", "randrange")


def _is_original(method: object) -> bool:
    """Returns False for a method that was patched before this module was imported."""
    if type(method) is types.FunctionType:
        return method.__globals__ is vars(random)
    return type(method) is types.MethodDescriptorType


def _is_standard(t: Trace, generator: Value) -> bool:
    """The methods call one another, so replacing any of them, on the class or the instance, may change the rest."""
    return (
        type(generator) is Input
        and t.type_of(generator) is random.Random
        and dicts.keys(t, attributes.instance_dict(t, generator)) == ["gauss_next"]
        and all(t.pin(t.lookup(random.Random, name)) is _ORIGINALS[name] for name in _CALLED_BY_OTHERS)
    )


def _draw(name: str, t: Trace, generator: Value, /, *args: Value, **kwargs: Value) -> Value:
    if not _is_standard(t, generator):
        raise Unsupported("a customised random generator runs in Python")
    return arrays.run(t, f"random.{name}", functools.partial(METHODS[name], t.handle(generator)), *args, **kwargs)


if all(map(_is_original, _ORIGINALS.values())):
    for _name, _method in _ORIGINALS.items():
        models(_method)(functools.partial(_draw, _name))
