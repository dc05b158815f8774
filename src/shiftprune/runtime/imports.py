"""Importing no more than a command needs, and naming a package that a light install has left out."""

import ast
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, metadata
from typing import Any

_DISTRIBUTIONS = {"arff": "liac-arff", "sklearn": "scikit-learn", "sqlalchemy": "mlflow", "yaml": "pyyaml"}


def on_first_use(package: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which makes each of its imports for type checkers when it is needed."""

    @functools.cache
    def homes() -> dict[str, str]:
        source = ast.parse(inspect.getsource(sys.modules[package]))
        imports = (node for node in ast.walk(source) if isinstance(node, ast.ImportFrom))
        return {alias.name: str(node.module) for node in imports for alias in node.names}

    def attribute(name: str) -> Any:
        if name.startswith("__") or name not in homes():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes()[name]), name)

    return attribute


class MissingPackageError(ModuleNotFoundError):
    """One of shiftprune's own dependencies is not installed."""


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not (requirement := _requirement_for(error.name or "")):
            raise
        raise MissingPackageError(
            f"This needs a package that is not installed. Add it with `pip install '{requirement}'`, "
            "or get all that shiftprune uses by installing it without --no-deps.",
            name=error.name,
        ) from None


def _requirement_for(module: str) -> str | None:
    top = module.partition(".")[0]
    name = _DISTRIBUTIONS.get(top, top.replace("_", "-"))
    # The copy of the code that a logged model carries is not installed, and so has no metadata.
    with suppress(metadata.PackageNotFoundError):
        for each in metadata.requires("shiftprune") or ():
            if "extra ==" not in each and re.split(r"[^\w-]", each)[0] == name:
                return each
    return None
