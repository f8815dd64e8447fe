"""Packages as registries: a new card, source or command is one new file in its package."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def module_names(package: str) -> list[str]:
    """The modules in a package, without importing them."""
    return [module.name for module in iter_modules(import_module(package).__path__)]


def collect(package: str, attribute: str) -> list[Any]:
    """`attribute` of every module in a package that has it."""
    modules = (import_module(f"{package}.{name}") for name in module_names(package))
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]


def resolve(reference: str) -> Any:
    """The object that `package.module:name` stands for."""
    module, name = reference.split(":")
    return getattr(import_module(module), name)
