"""What the tracer knows of builtins, NumPy and the object protocols. Importing a module registers its models."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
