"""Digests of the user's code, which change when it is edited. Files that the code reads do not count."""

import hashlib
import io
import site
import sys
import sysconfig
import uuid
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_LIBRARY_FOLDERS: tuple[str | Path, ...] = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    site.getusersitepackages(),
    Path(__file__).parents[1],
)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A function under `functools.cache` would be pickled by its name alone.
        is_cached = hasattr(type(value), "cache_info")
        return (list, ([value.__wrapped__],)) if is_cached else super().reducer_override(value)


def code_digest(value: object) -> str:
    """Covers the user's functions and values that `value` reaches. If one cannot be pickled, it is new."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in users_modules().items() if name not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(pickled := io.BytesIO()).dump(value)
        return hashlib.sha256(pickled.getvalue()).hexdigest()[:32]
    except Exception:
        return uuid.uuid4().hex
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def users_modules() -> dict[str, ModuleType]:
    """The imported modules that are not installed."""
    return {
        name: module
        for name, module in sorted(sys.modules.items())
        if isinstance(module, ModuleType)
        and (file := vars(module).get("__file__"))
        and module.__name__ == name
        and not any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
    }
