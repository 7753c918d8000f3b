"""Emits the reading or writing of an instance's attribute: up to two inline paths, and then the call of a helper.

An attribute lies among the instance's own values or in a dict. The first path expects what the tracer saw. The second
expects the other, since a copied or unpickled instance has a dict where the original has none.
"""

import sys
from collections.abc import Callable, Iterator

from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Variable
from sot_kernels.backends.native.llvm.values import PTR, Value
from sot_kernels.backends.native.objects import caches, instances, values
from sot_kernels.backends.native.objects.values import Passed
from sot_kernels.ir.objects import ABSENT


class Attribute:
    """For one node. `require` leaves the graph unless its condition holds."""

    def __init__(
        self, scope: Scope, obj: Value, name: str, in_dict: bool, paths: int, require: Callable[[Value], None]
    ) -> None:
        self._scope, self._fn, self._obj, self._require = scope, scope.fn, obj, require
        self._layouts = (in_dict, not in_dict)[:paths]  # For each path, whether it looks in a dict.
        self._interned, self._memory, self._done = sys.intern(name), caches.new_cache(), scope.fn.label()

    def _name(self) -> Value:
        return self._scope.constant(self._interned)

    def _cache(self) -> Value:
        """Returns null if no inline code will read the cache."""
        return self._scope.constant(self._memory) if self._layouts else self._fn.const(PTR, 0)

    def _paths(self, allows_dict: bool) -> Iterator[tuple[bool, str]]:
        """Yields each path's layout, and the label at which the next attempt starts."""
        for in_dict in self._layouts:
            if allows_dict or not in_dict:
                yield in_dict, (miss := self._fn.label())
                self._fn.jump(self._done)
                self._fn.start(miss)

    def read(self, expects_absence: bool) -> Value:
        """Returns a borrowed reference, which may be to ABSENT."""
        result = Variable(self._fn, PTR)
        for in_dict, miss in self._paths(allows_dict=not expects_absence):
            if expects_absence:
                caches.check_absent(self._obj, self._cache(), miss)
                result.set(self._scope.constant(ABSENT))
            else:
                result.set(caches.find(self._obj, self._name(), self._cache(), in_dict, miss)[1])
        result.set(found := instances.field(self._fn, self._obj, self._name(), self._cache()))
        self._require(found.ne(0))
        self._fn.start(self._done)
        return result.get()

    def write(self, new: Passed) -> None:
        is_word = new.form in values.WORDS
        for in_dict, miss in self._paths(allows_dict=is_word):
            place, old = caches.find(self._obj, self._name(), self._cache(), in_dict, miss)
            if is_word:
                caches.check_unwatched(self._obj, in_dict, miss)
                values.overwrite(self._fn, old, new, miss)
            else:
                caches.check_no_dict(self._obj, miss)
                self._require(values.store(self._fn, place, new))
        self._require(instances.put_field(self._fn, self._obj, self._name(), self._cache(), new))
        self._fn.start(self._done)
