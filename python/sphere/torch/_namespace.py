"""Lets the package of one release of torch-harmonics offer the modules of another."""

import sys
from types import ModuleType


def share_modules(package: str, *modules: ModuleType) -> None:
    """Makes `from package.name import ...` find each of `modules`, by the last part of its name."""
    for module in modules:
        sys.modules[f"{package}.{module.__name__.rpartition('.')[2]}"] = module
