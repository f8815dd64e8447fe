"""Packages as registries: a new card, source or command is one new file in its package."""

import sys
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any


def module_names(package: str) -> list[str]:
    """The modules in a package, without importing them."""
    return [module.name for module in iter_modules(import_module(package).__path__)]


def collect(package: str, attribute: str) -> list[Any]:
    """`attribute` of every module in a package that has it."""
    modules = (import_module(f"{package}.{name}") for name in module_names(package))
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]


def resolve(reference: str) -> Any:
    """The object that `package.module:name`, or a plugin's `/path/file.py:name`, stands for."""
    module, _, name = reference.rpartition(":")
    if module.endswith(".py"):
        return getattr(_executed(module, Path(module).read_bytes()), name)
    return getattr(import_module(module), name)


@lru_cache(maxsize=64)
def _executed(path: str, source: bytes) -> ModuleType:
    """From its source: cached bytecode can miss an edit that is made within the same second."""
    module = ModuleType(f"fedward_plugin_{Path(path).stem}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, path, "exec"), vars(module))
    return module
