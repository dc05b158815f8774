"""Reading study files, which are data and nothing more, and laying command-line flags over them."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from shiftprune.experiment.study_file import StudyFile
from shiftprune.proxies import DEFAULT_PROXY
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.folders import packaged_folder
from shiftprune.study.settings import EVOLUTION
from shiftprune.tables.files import is_pattern, table_paths
from shiftprune.task.options import TABLE_OPTIONS

MAX_STUDY_BYTES = 100_000
# In place of a file's name, for a table that `shiftprune.run` was given.
IN_MEMORY = "a dataframe"
_FILE_OPTIONS = ("data", *(name for name, each in TABLE_OPTIONS.items() if each.metadata["value"] == "FILE"))
_SCALARS = {
    "null": r"null|~|",
    "bool": r"true|false|True|False",
    "int": r"-?(?:0|[1-9][0-9_]{0,30})",
    "float": r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][-+]?[0-9]+)",
}


class _PlainLoader(yaml.SafeLoader):
    """YAML without its surprises: `no` and `007` stay text, and aliases cannot blow a small file up."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{kind}", re.compile(rf"(?:{form})\Z")) for kind, form in _SCALARS.items()]
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            raise yaml.MarkedYAMLError(None, None, "tags and aliases are not allowed", event.start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"the key {key.value!r} appears twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def packaged_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(packaged_folder("studies").glob("*.yaml"))}


def read_study(
    study: str | None = None,
    overrides: dict[str, Any] | None = None,
    data_options: dict[str, Any] | None = None,
    against: str | None = None,
) -> StudyFile:
    """Read a study by its path or packaged name, and check it with the flags on top.

    `overrides` has the shape of a study file, and None in it means "not given". `data_options` apply to
    every dataset. `against` becomes the second objective of every single proxy.
    """
    values = _read(_locate(study, Path()), ()) if study else {}
    given = _without_none(overrides or {})
    if "datasets" in given:
        given["datasets"] = [_with_study_options(data, _datasets(values)) for data in given["datasets"]]
    if "search" in given and isinstance(values.get("search"), list):
        given["search"] = [
            _with_study_settings(name, values["search"]) for name in given["search"]["algorithm"]
        ]
    values = _merged(values, given)
    if options := _without_none(data_options or {}):
        if "datasets" not in values and options.keys() != {"unlabelled"}:
            raise InputError(
                f"--{next(iter(options)).replace('_', '-')} describes a table. Name it with --data."
            )
        entries = _datasets(values) or [StudyFile().datasets[0].model_dump()]
        values["datasets"] = [{**entry, **options} if isinstance(entry, dict) else entry for entry in entries]
    if against:
        proxies = values.get("proxies", DEFAULT_PROXY)
        proxies = proxies if isinstance(proxies, list) else [proxies]
        values["proxies"] = [[entry, against] if isinstance(entry, str) else entry for entry in proxies]
    return StudyFile.parse(values)


def data_paths(study: StudyFile) -> list[Path]:
    """Every file or folder that the study's datasets may name."""
    named = (getattr(dataset, option) for dataset in study.datasets for option in _FILE_OPTIONS)
    return [Path(name).expanduser() for name in named if name]


def _locate(study: str, folder: Path) -> Path:
    for path in (folder / Path(study).expanduser(), folder / f"{study}.yaml"):
        if path.is_file():
            return path
    packaged = packaged_studies()
    name = study.removeprefix("studies/").removesuffix(".yaml")
    if name not in packaged:
        raise unknown("study", study, packaged, "Give the path of a YAML file, or a packaged study's name.")
    return packaged[name]


def _read(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself. Remove one `extends` from the circle.")
    values = {"name": path.stem, **_parse(path)}
    if "datasets" in values:
        values["datasets"] = [_with_paths_from(path.parent, entry) for entry in _datasets(values)]
    if isinstance(pool := values.get("pool"), dict) and "predictions" in pool:
        pool["predictions"] = _from_folder(path.parent, pool["predictions"])
    if (base := values.pop("extends", None)) is None:
        return values
    return _merged(_read(_locate(str(base), path.parent), (*extended_by, path.resolve())), values)


def _parse(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError(f"{path} is not a study file, which ends in .yaml. For a table, use --data {path}.")
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(
            f"{path} is above the limit of {MAX_STUDY_BYTES:,} bytes for a study file. Split it."
        )
    try:
        with path.open("rb") as file:
            values = yaml.load(file, _PlainLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not a valid study file: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a study file.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold settings, one `key: value` a line, such as `datasets: [vote]`.")
    if values.keys() & {"plugin", "plugins"}:
        raise InputError(f"{path} names a plugin, but a study file runs no code. Give it with --plugin.")
    return values


def _datasets(values: dict[str, Any]) -> list[Any]:
    entries = values.get("datasets", [])
    entries = entries if isinstance(entries, list) else [entries]
    return [{"data": entry} if isinstance(entry, str) else entry for entry in entries]


def _with_paths_from(folder: Path, entry: Any) -> Any:
    """Paths in a study file start from its own folder."""
    if not isinstance(entry, dict):
        return entry
    files = {option: folder / entry[option] for option in _FILE_OPTIONS if isinstance(entry.get(option), str)}
    return {
        **entry,
        **{option: str(file) for option, file in files.items() if file.exists() or _matches(file)},
    }


def _from_folder(folder: Path, named: Any) -> Any:
    if isinstance(named, list):
        return [_from_folder(folder, each) for each in named]
    return str(folder / Path(named).expanduser()) if isinstance(named, str) else named


def _matches(path: Path) -> bool:
    return is_pattern(path) and bool(table_paths(path))


def _with_study_options(data: str, entries: list[Any]) -> dict[str, Any]:
    """`--data` picks one of the study's datasets, or replaces the file of a study that has just one."""
    entries = [entry for entry in entries if isinstance(entry, dict)]
    for entry in entries:
        if data in (entry.get("data"), entry.get("name")):
            return entry
    is_table = data == IN_MEMORY or Path(data).is_file() or _matches(Path(data))
    inherited = entries[0] if len(entries) == 1 and is_table else {}
    return {**inherited, "name": None, "data": data}


def _with_study_settings(algorithm: str, sections: list[Any]) -> dict[str, Any]:
    """`--search` picks the study's section for that algorithm, if it has one."""
    own = (
        each for each in sections if isinstance(each, dict) and each.get("algorithm", EVOLUTION) == algorithm
    )
    return next(own, {"algorithm": algorithm})


def _merged(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in top if isinstance(top[key], dict) and isinstance(base.get(key), dict)]
    return {**base, **top, **{key: _merged(base[key], top[key]) for key in both}}


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    values = {key: _without_none(each) if isinstance(each, dict) else each for key, each in values.items()}
    return {key: value for key, value in values.items() if value not in (None, [], {})}
