"""A researcher's own models and strategies: one Python file each, in the plugins folder.

What a file declares is read without running it, so control and the command need no torch. Its code
runs only where it is used, from that machine's own folder.
"""

import ast
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field, JsonValue, ValidationError, create_model

from fedward.errors import FedwardError
from fedward.models.inputs import OF_PLUGINS
from fedward.spec.base import Spec, explain

Options = TypeVar("Options", bound=Spec)
Named = TypeVar("Named")


@dataclass(frozen=True, eq=False)
class Plugin:
    """What one file in the plugins folder declares."""

    name: str
    path: Path
    sha256: str
    summary: str
    input: str | None
    """`None` for a strategy."""
    defaults: dict[str, Any]

    def options(self, base: type[Options]) -> type[Options]:
        """`base` with the file's own options and defaults, and the file's hash.

        So a run records the hash, and whoever reads its options checks their own copy against it.
        """

        def same_file(sha256: str) -> str:
            if sha256 != self.sha256:
                raise ValueError(
                    f"{self.path.name} in the plugins folder is not the file that this run uses"
                )
            return sha256

        fields: dict[str, Any] = {
            "sha256": (Annotated[str, AfterValidator(same_file)], self.sha256)
        }
        for key, value in self.defaults.items():
            if key in base.model_fields:
                kind: Any = base.model_fields[key].rebuild_annotation()
            else:
                kind = type(value) if isinstance(value, int | float | str) else JsonValue
            fields[key] = kind, Field(value, validate_default=True)
        made = create_model(self.name, __base__=base, **fields)
        try:
            made()
        except ValidationError as error:
            raise FedwardError(f"{self.path.name}: {explain(error.errors(), 'OPTIONS')}") from None
        return made


def plugin_files() -> dict[str, Path]:
    """Those in `FEDWARD_PLUGINS`, or else `./plugins`. `tiny_cnn.py` is the plugin `tiny-cnn`."""
    folder = Path(os.environ.get("FEDWARD_PLUGINS") or "plugins").expanduser().absolute()
    files = sorted(folder.glob("[a-zA-Z]*.py"))
    return {file.stem.lower().replace("_", "-"): file for file in files}


def find_plugin(name: str, role: Literal["model", "strategy"], built_in: bool) -> Plugin | None:
    """The folder is read at each use, so an edit needs no restart."""
    path = plugin_files().get(name)
    if path is None:
        return None
    try:
        plugin = _declared(name, path, path.read_bytes())
    except OSError as error:
        raise FedwardError(f"cannot read the plugin {path.name}: {error.strerror}") from None
    if (plugin.input is None) != (role == "strategy"):
        return None
    if built_in:
        raise FedwardError(f"the plugin {path.name} has the name of a built-in {role}: rename it")
    return plugin


def usable(named: Callable[[str], Named], built_in: dict[str, Named]) -> dict[str, Named]:
    """The built-in ones, and each plugin that `named` accepts. A broken one fails in use."""
    found = dict(built_in)
    for name in plugin_files():
        with suppress(FedwardError):
            found[name] = named(name)
    return found


@lru_cache(maxsize=64)
def _declared(name: str, path: Path, source: bytes) -> Plugin:
    try:
        module = ast.parse(source)
    except SyntaxError as error:
        raise FedwardError(f"{path.name}, line {error.lineno}: {error.msg}") from None
    assigned: dict[str, ast.expr] = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(key)], value) | ast.AnnAssign(
                ast.Name(key), _, ast.expr() as value
            ):
                assigned[key] = value
    try:
        input = ast.literal_eval(assigned.get("INPUT", "None"))
        defaults = ast.literal_eval(assigned.get("OPTIONS", "None")) or {}
    except (ValueError, TypeError):
        raise FedwardError(
            f"{path.name}: INPUT and OPTIONS must be plain values, not expressions"
        ) from None
    builds = any(getattr(statement, "name", "") == "build" for statement in module.body)
    is_model = input in list(OF_PLUGINS) and (builds or "build" in assigned)
    if not is_model and "STRATEGY" not in assigned:
        raise FedwardError(
            f"{path.name} is no plugin. A model has a function `build` and sets INPUT to one of "
            f"{', '.join(OF_PLUGINS)}. A strategy sets STRATEGY to its class."
        )
    if not isinstance(defaults, dict) or not all(map(_is_option, defaults)):
        raise FedwardError(f"{path.name}: OPTIONS must be a dict of defaults, by lower-case names")
    summary = (ast.get_docstring(module) or "A plugin").splitlines()[0].rstrip(".")
    sha256 = hashlib.sha256(source).hexdigest()
    return Plugin(name, path, sha256, summary, input if is_model else None, defaults)


def _is_option(key: object) -> bool:
    return isinstance(key, str) and bool(re.fullmatch(r"(?!(name|sha256)$)[a-z][a-z0-9_]*", key))
