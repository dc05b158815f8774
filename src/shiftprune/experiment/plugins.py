"""Plugins: the user's code that registers metrics, views, slices, searches and baselines.

A file travels to workers as text. A module travels by name, and must be the same there.
"""

import hashlib
import importlib
import importlib.util
import logging
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from shiftprune.baselines.registry import USERS_BASELINES
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.registry import Registry
from shiftprune.proxies.slices import SLICES
from shiftprune.proxies.views import VIEWS
from shiftprune.runtime.code_digest import code_digest, users_modules
from shiftprune.runtime.errors import InputError
from shiftprune.study import SEARCHES

ENTRY_POINT_GROUP = "shiftprune.plugins"
REGISTRIES: tuple[Registry[Any], ...] = (METRICS, VIEWS, SLICES, SEARCHES, USERS_BASELINES)


@dataclass(frozen=True)
class Plugin:
    """`name` is a file's path if there is `source`, and otherwise `module` or `module:function`."""

    name: str
    digest: str
    source: bytes | None = field(default=None, repr=False)


Parts = list[tuple[Registry[Any], Any]]

_log = logging.getLogger(__name__)
_in_use: list[Plugin] = []
# A process runs each plugin once. Later uses put back the same parts, so predictions cached for them hold.
_registered: dict[Plugin, Parts] = {}
# Python imports a module once, whichever plugin of its package asks first.
_by_package: dict[str, Parts] = {}
_imported_digests: dict[str, str] = {}


def find_plugins(names: Sequence[str]) -> list[Plugin]:
    """The installed plugins that work, and then those named."""
    installed: list[Plugin] = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            with using_plugins([*installed, plugin := _module(entry.value)]):
                installed.append(plugin)
        except InputError as error:
            _log.warning("Skipping the installed plugin %s. %s", entry.name, error)
    return list(dict.fromkeys([*installed, *map(_named, names)]))


@contextmanager
def using_plugins(plugins: Sequence[Plugin]) -> Iterator[None]:
    """Register the plugins' parts for this block only, since a cluster's worker outlives the experiment."""
    parts_before, n_before = [registry.users_parts() for registry in REGISTRIES], len(_in_use)
    # A file may import the files beside it, as a script may.
    folders = {str(Path(each.name).parent) for each in plugins if each.source is not None} - set(sys.path)
    sys.path.extend(sorted(folders))
    try:
        for plugin in plugins:
            if plugin not in _registered:
                _registered[plugin] = _run(plugin)
            for registry, part in _registered[plugin]:
                registry.add_for_user(part)
            _in_use.append(plugin)
        yield
    finally:
        del _in_use[n_before:]
        sys.path[:] = [folder for folder in sys.path if folder not in folders]
        for registry, parts in zip(REGISTRIES, parts_before, strict=True):
            registry.keep_for_user(parts)


def plugins_in_use() -> tuple[Plugin, ...]:
    return tuple(_in_use)


def digest_of_part(part: object) -> str:
    """Changes when a registered part's code is edited: its plugin, or the modules imported from beside it."""
    owner = next((each for each in _in_use if any(part is own for _, own in _registered[each])), None)
    if owner is None:
        return code_digest(vars(part))
    files = (Path(str(module.__file__)) for module in users_modules().values() if module.__spec__)
    beside = [file for file in files if owner.source and file.is_relative_to(Path(owner.name).parent)]
    return _digest([owner.digest.encode(), *map(Path.read_bytes, filter(Path.is_file, beside))])


def _named(name: str) -> Plugin:
    path = Path(name).expanduser()
    if path.suffix == ".py" and path.is_file():
        source = path.read_bytes()
        return Plugin(str(path.resolve()), _digest([source]), source)
    if path.suffix == ".py" or path.is_file() or not name.replace(".", "_").replace(":", "_").isidentifier():
        raise InputError(f"The plugin {name!r} is neither a .py file that exists nor the name of a module.")
    return _module(name)


def _module(name: str) -> Plugin:
    """The digest covers the module's whole package, since its helpers may be anywhere in it."""
    try:
        found = importlib.util.find_spec(_package_of(name))
    except ValueError:
        found = None
    if found is None:
        remedy = (
            f"For the file, give {name}.py."
            if Path(f"{name}.py").is_file()
            else "Install it, or give a file."
        )
        raise InputError(f"The plugin {name!r} is not an installed module. {remedy}")
    files = [
        file
        for folder in found.submodule_search_locations or ()
        for file in sorted(Path(folder).rglob("*.py"))
    ]
    return Plugin(
        name, _digest([file.read_bytes() for file in files or [Path(found.origin or "")] if file.is_file()])
    )


def _digest(sources: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(sources).replace(b"\r\n", b"\n")).hexdigest()[:16]


def _run(plugin: Plugin) -> Parts:
    """Run the plugin's code, and return the parts that it registered."""
    if (
        plugin.source is None
        and _imported_digests.setdefault(plugin.name, _module(plugin.name).digest) != plugin.digest
    ):
        raise InputError(
            f"This process has another version of the plugin {plugin.name}. Install the same one everywhere "
            "and restart the workers, or give the plugin as a file."
        )
    before = [part for registry in REGISTRIES for part in registry.users_parts()]
    found = [] if plugin.source is not None else _by_package.setdefault(_package_of(plugin.name), [])
    try:
        _execute(plugin)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == plugin.name]
        place = f" at line {lines[-1]}" if lines else ""
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"The plugin {plugin.name} failed{place}. {cause}") from error
    finally:
        now = [(registry, part) for registry in REGISTRIES for part in registry.users_parts()]
        found += [(registry, part) for registry, part in now if not any(part is each for each in before)]
    return list(found)


def _package_of(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def _execute(plugin: Plugin) -> None:
    if plugin.source is None and ":" in plugin.name:
        pkgutil.resolve_name(plugin.name)()
    elif plugin.source is None:
        importlib.import_module(plugin.name)
    else:
        module = ModuleType(f"shiftprune_plugin_{plugin.digest}")
        sys.modules[module.__name__] = module
        module.__file__ = plugin.name
        exec(compile(plugin.source, plugin.name, "exec"), vars(module))
