"""Links a module's machine code into this process."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

from kernels.backends.native.llvm import cache, codegen
from kernels.backends.native.llvm.binding import llvm
from kernels.backends.native.llvm.module import Import, Module

# One thread at a time directs LLVM, and a child must not inherit it half-way through a change.
LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK._at_fork_reinit)  # type: ignore[attr-defined]

_numbers = itertools.count()


class Library:
    """Machine code, which is unloaded when this object dies.

    It is compiled when an address is first needed, side by side with the libraries that it imports from.
    """

    def __init__(
        self, module: Module, exports: Iterable[str], on_link: Callable[[Library], None] | None = None
    ) -> None:
        self._jobs = [(text, module.target) for text in module.parts()]
        self._exports, self._imports, self._on_link = list(exports), module.imports, on_link
        self._tracker: Any = None
        self.keys = tuple(codegen.cache_key(*job) for job in self._jobs)
        self.was_on_disk = False

    def __getitem__(self, name: str) -> int:
        with LOCK:
            if self._tracker is None:
                self._load()
            return int(self._tracker[name])

    def _unlinked(self) -> list[Library]:
        """Each after those that it imports from."""
        if self._tracker is not None:
            return []
        needed = [each.library for each in self._imports.values() if isinstance(each, Import)]
        return [*dict.fromkeys(each for library in needed for each in library._unlinked()), self]

    def _load(self) -> None:
        libraries = self._unlinked()
        jobs = {key: job for library in libraries for key, job in zip(library.keys, library._jobs)}
        images = {key: cache.read(key) for key in jobs}
        missing = [key for key in jobs if images[key] is None]
        for key, image in zip(missing, codegen.compile_all([jobs[key] for key in missing])):
            images[key] = image
            cache.write(key, image)
        for library in libraries:
            library.was_on_disk = set(missing).isdisjoint(library.keys)
            library._link([images[key] for key in library.keys])

    def _link(self, images: list[Any]) -> None:
        builder = llvm().JITLibraryBuilder().add_current_process()
        for image in images:
            builder.add_object_img(image)
        for name in self._exports:
            builder.export_symbol(name)
        for name, place in self._imports.items():
            builder.import_symbol(name, place.library[place.name] if isinstance(place, Import) else place)
        self._tracker, self._jobs = builder.link(_engine(), f"sot{next(_numbers)}"), []
        if self._on_link:
            self._on_link(self)


def address_of(function: object) -> int:
    """The address of a ctypes function."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


@functools.cache
def _engine() -> Any:
    return llvm().create_lljit_compiler(use_jit_link=True)
