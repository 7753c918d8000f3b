"""Looks things up in classes, with guards that those stay as they are."""

import functools

from sot.frontend import NULL
from sot.tracer.extensions import is_defined_by_extension
from sot.tracer.guards.hierarchy import ClassFacts, find_owner, is_stand_in, mro, namespace
from sot.tracer.guards.inputs import Inputs
from sot.tracer.values import Value, is_immutable_class
from sot_kernels.errors import Unsupported

_lasting_namespace = functools.cache(namespace)  # A source must be the same object in every attempt.


class Classes:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._facts: dict[int, ClassFacts] = {}
        # The names that guards have shown to be slots with no hook in the way, with the ids of their classes.
        self.plain_slots: set[tuple[int, str]] = set()
        # Each result is kept with its class, so that the id stays that class's.
        self._found: dict[tuple[int, str, int], tuple[Value, type]] = {}

    def release(self) -> None:
        self._found.clear()

    def order_of(self, cls: type) -> tuple[type, ...]:
        """The method resolution order of a class whose identity is guarded."""
        self._facts_of(cls)
        return mro(cls)

    def lookup(self, cls: type, name: str, start: int = 0) -> Value:
        """What the class or a base defines under the name, or NULL."""
        if (key := (id(cls), name, start)) not in self._found:
            self._found[key] = self._look_up(cls, name, start), cls
        return self._found[key][0]

    def _look_up(self, cls: type, name: str, start: int) -> Value:
        position = find_owner(cls, name, start)
        if facts := self._facts_of(cls):
            facts.owners[name, start] = position
        if position is None:
            return NULL
        owner = mro(cls)[position]
        found = namespace(owner)[name]
        if is_immutable_class(owner) or is_stand_in(owner):
            return found
        if is_defined_by_extension(owner):  # It never dies, so its guards may hold it, which is quicker.
            return self._inputs.read(found, "{}[{}]", _lasting_namespace(owner), name)
        return self._inputs.read(found, "{}().__dict__[{}]", self._inputs.reference(owner), name)

    def _facts_of(self, cls: type) -> ClassFacts | None:
        if id(cls) not in self._facts:
            if is_immutable_class(cls) or is_stand_in(cls):
                return None
            meta = type(cls)
            if mro(meta)[find_owner(meta, "__getattribute__") or 0] is not type:
                raise Unsupported(f"the metaclass {meta.__name__} intercepts attribute access")
            facts = self._facts[id(cls)] = ClassFacts(cls)
            self._inputs.guards.require("{0}.value == {1}.tag or {1}.still_hold()", facts.cell, facts)
        return self._facts[id(cls)]
