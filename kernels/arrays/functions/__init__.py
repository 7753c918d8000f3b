"""NumPy's functions, written over the primitives. Importing a module registers what it implements."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
