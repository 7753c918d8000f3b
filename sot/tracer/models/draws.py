"""Draws from the standard library's `random`. Its other methods, such as `uniform`, are traced in terms of these."""

import functools
import random
import types

from sot.frontend import NULL
from sot.tracer.calls import Untraceable, models
from sot.tracer.heap import dicts
from sot.tracer.live import boxing, fields, looking
from sot.tracer.models import arrays, attributes, plain_calls
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value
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
    if type(generator) not in (Input, Ref) or t.type_of(generator) is not random.Random:
        return False
    if type(generator) is Ref:
        for name in _CALLED_BY_OTHERS:
            fields.require_unset(t, generator, name)
    elif any(dicts.get(t, attributes.instance_dict(t, generator), name) is not NULL for name in _CALLED_BY_OTHERS):
        return False
    return all(t.pin(t.classes.lookup(random.Random, name)) is _ORIGINALS[name] for name in _CALLED_BY_OTHERS)


def _draw(name: str, t: Trace, generator: Value, /, *args: Value, **kwargs: Value) -> Value:
    if not _is_standard(t, generator):
        raise Unsupported("a customised random generator runs in Python")
    handle = generator if type(generator) is Ref else t.inputs.handle(generator)
    return arrays.run(t, f"random.{name}", functools.partial(METHODS[name], handle), *args, **kwargs)


def _new_generator(t: Trace, seed: Value = None, /) -> Value:
    is_standard = all(_is_original(t.pin(t.classes.lookup(random.Random, name))) for name in ("__init__", "seed"))
    is_standard = is_standard and type(t.pin(t.classes.lookup(random.Random, "__new__"))) is types.BuiltinFunctionType
    if not is_standard or t.type_of(seed) not in (int, str, bytes, types.NoneType) or not plain_calls.is_wanted(t):
        raise Untraceable("random.Random")
    return looking.of_class(t, looking.quick_call(t, random.Random, [boxing.box(t, seed)]), random.Random, is_new=True)


if all(map(_is_original, _ORIGINALS.values())):
    models(random.Random)(_new_generator)
    for _name, _method in _ORIGINALS.items():
        models(_method)(functools.partial(_draw, _name))
