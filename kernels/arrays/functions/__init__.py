"""NumPy's functions, written over the primitives. Importing a module registers what it implements."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
