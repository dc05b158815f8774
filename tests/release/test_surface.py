"""What programs may rely on. `surface.txt` only ever gains lines."""

import inspect
import re
from pathlib import Path

import typer

import shiftprune as sp
from shiftprune.cli.app import app
from shiftprune.experiment.study_file import StudyFile
from shiftprune.pool import PoolSettings
from shiftprune.report.results.findings import RESULT_COLUMNS
from shiftprune.study import SearchSettings


def parameters(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            required = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
            yield f"{name}: {parameter.name}{place}{', required' * required}"


def python_surface():
    yield from parameters("ShiftPruneClassifier", sp.ShiftPruneClassifier)
    yield from parameters("ShiftPruneRegressor", sp.ShiftPruneRegressor)
    for name in sp.__all__:
        public = getattr(sp, name)
        if not inspect.isclass(public):
            yield from parameters(name, public)
            continue
        yield name
        ours = [base for base in public.__mro__ if base.__module__.startswith("shiftprune")]
        for member in [*(each for base in ours for each in vars(base)), *inspect.get_annotations(public)]:
            value = getattr(public, member, None)
            # scikit-learn generates its routing methods, which differ between its versions.
            if member.startswith("_") or member.endswith("_request"):
                continue
            yield from parameters(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]


def surface():
    yield from python_surface()
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"shiftprune {name} {spelling}" for each in command.params for spelling in each.opts)
    for section, settings in {
        "study file": StudyFile,
        "pool": PoolSettings,
        "search": SearchSettings,
    }.items():
        yield from (f"{section} setting: {name}" for name in settings.model_fields)
    yield from (f"results.csv: {column}" for column in RESULT_COLUMNS)


def test_the_public_surface_is_the_pinned_one():
    pinned, found = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), set(surface())
    assert sorted(pinned - found) == [], "released names must keep working"
    assert sorted(found - pinned) == [], "pin these in surface.txt, or make them private"


def test_editors_see_the_same_names():
    stub = Path(sp.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == sorted(sp.__all__)
