"""From a typed table and the user's options to a task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.encoding.conforming import read_like
from shiftprune.encoding.encoder import Encoder
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.settings import checked_seed
from shiftprune.tables.files.header import headerless_hint
from shiftprune.tables.notes import Notes
from shiftprune.tables.table import PLAIN, Notation, Table
from shiftprune.tables.values import as_list, find_column, key_of, kind_of, levels_of, listed
from shiftprune.targets import LOSSES, Target
from shiftprune.targets.checks import check_labels, checked_loss, fit_target
from shiftprune.targets.labels import ClassLabelling, Labelling, infer_labelling, label_column
from shiftprune.task.audit import useful_columns, warn_of_suspects
from shiftprune.task.exposure import as_rates, with_exposure
from shiftprune.task.options import LENT_SPLIT, TableOptions, TableSource
from shiftprune.task.sides import (
    Side,
    cut_sides,
    keep_source_classes,
    separate_groups,
    shift_by_domain,
    shift_by_time,
)
from shiftprune.task.splitting import Split
from shiftprune.task.times import (
    check_times_vary,
    checked_times,
    warn_unless_later,
)
from shiftprune.task.weights import checked_weights

# Those of a `Task`, after its name.
TaskFields = tuple[str, Target, dict[str, Split], Encoder, pd.DataFrame | None, tuple[str, ...]]

_SURPRISING_POSITIVE_SHARE = 0.6


def unused_columns(options: TableOptions) -> list[str]:
    """The dropped columns that have no other role, and so need no type."""
    roles = {
        key_of(name)
        for name in (options.time, options.domain, options.group, options.weight, *as_list(options.by))
        if name is not None
    }
    return [name for name in as_list(options.drop) if key_of(name) not in roles]


def literal_columns(options: TableOptions) -> list[str]:
    """The columns in which every value matters as it is written, so that none may count as a stray."""
    return [name for name in (options.target, options.domain, options.group, options.weight) if name]


@dataclass(frozen=True)
class Assembly:
    """A task's labelled tables, read and checked, before any row is held out."""

    options: TableOptions
    sides: dict[str, Side]
    labelling: Labelling
    target: str
    time: Column | None
    domain: str | None
    group: str | None
    weight: str | None
    features: list[str]
    by: list[str]
    notations: Mapping[str, Notation]
    notes: Notes

    @property
    def names_a_shift(self) -> bool:
        return bool(as_list(self.options.ood)) or self.options.ood_data is not None

    def as_asked(self) -> TaskFields:
        """With the shift that the options define. This empties the tables."""
        sides, time, domain, notes = self.sides, self.time, self.domain, self.notes
        main, ood, has_own = sides["source"], as_list(self.options.ood), "shifted" in sides
        if has_own:
            if time is not None and domain is None:
                warn_unless_later(time, main.used_times, sides["shifted"].used_times, notes)
        elif ood and domain is not None:
            shift_by_domain(sides, domain, ood, notes)
        elif time is not None:
            shift_by_time(sides, time, ood, notes)
        elif domain is not None:
            values = listed(key for key in levels_of(main.columns[domain])[1] if key)
            raise InputError(
                f"`domain` needs `ood`, to say which rows are shifted: a threshold such as '>=2020', or "
                f"values of {domain!r}, which holds {values}. To hold out each in turn, give run --backtest."
            )
        elif _lends_features(self.options.unlabelled):
            raise InputError(
                f"With no shift, `unlabelled` has no {LENT_SPLIT}. Name shifted rows with `ood`."
            )
        else:
            notes.append("No shift was given, so all results are in-distribution only.")
        if "shifted" in sides and not has_own:
            self.labelling.warn_of_new(main.columns[self.target], main.used, sides["shifted"].used, notes)
        return self.fields(sides, notes)

    def fields(self, sides: dict[str, Side], notes: Notes, *, tests: bool = True) -> TaskFields:
        """Cut these sides into splits, and fit on `train` all that is fitted. This empties the sides."""
        target, time = self.target, self.time
        if self.group is not None:
            separate_groups(sides, self.group, notes)
        classes = keep_source_classes(sides, target, self.labelling.classes, notes)
        seed = self.options.split_seed or 0
        splits = cut_sides(sides, self.features, self.domain, self.by, classes, notes, tests=tests, seed=seed)
        check_labels({name: split.labels for name, split in splits.items()}, classes, notes)
        exposure, train = self.options.exposure, splits["train"].frame
        useful = {exposure, *useful_columns(train.drop(columns=as_list(exposure)), notes)}
        if (kept := [name for name in self.features if name in useful]) != self.features:
            splits = {name: replace(rows, frame=_only(rows.frame, kept)) for name, rows in splits.items()}
        encoder = with_exposure(Encoder.fit(splits["train"].frame, self.notations), exposure)
        splits = {name: as_rates(rows, encoder, f"The {name} split") for name, rows in splits.items()}
        outcome = fit_target(
            classes, splits["train"].labels, splits["train"].weights, notes, self.options.loss
        )
        column = label_column(target, self.labelling, self.weight, self.group)
        outcome = replace(outcome, column=column if time is None else column.with_time(time))
        encoded = outcome.member_labels(splits["train"].labels)
        warn_of_suspects(splits["train"].frame, encoded, encoder, time.name if time else None, notes)
        notes.extend(_inferred(encoder))
        unlabelled = read_unlabelled(self.options.unlabelled, encoder, splits)
        return target, outcome, splits, encoder, unlabelled, tuple(notes)


def assemble(table: Table, options: TableOptions) -> TaskFields:
    """This empties `table`."""
    return read_sides(table, options).as_asked()


def table_of_frame(frame: Any, options: TableOptions) -> Table:
    # The target is not typed, so that the label "1" does not come back as 1.
    untyped = [*as_list(options.target), *unused_columns(options)]
    return Table.of_frame(frame, untyped, as_list(options.categorical), literal_columns(options))


def read_sides(table: Table, options: TableOptions) -> Assembly:
    notes, validation, ood_data = table.notes, options.validation, options.ood_data
    target, time, domain, group, weight, features = _roles(table, options)
    loss, kind = checked_loss(options.loss, options.task, options.exposure)
    exposure = (
        None if options.exposure is None else find_column(options.exposure, table.columns, "`exposure`")
    )
    if exposure is not None and exposure not in features:
        raise InputError(f"{exposure!r} is the `exposure`, so it can have no other role, and is not dropped.")
    seed = checked_seed(options.split_seed or 0)
    options = replace(options, loss=loss, task=kind, exposure=exposure, split_seed=seed)
    _check_shift(time, domain, as_list(options.ood), ood_data)
    by = [find_column(name, table.columns, "`by`") for name in as_list(options.by)]
    if target in by:
        raise InputError(f"{target!r} is the target, so it cannot also be named by `by`.")
    labelling = infer_labelling(
        table.columns[target],
        options.task,
        as_list(options.positive),
        spelling=table.notations.get(target, PLAIN).spelling,
        are_codes=key_of(target) in map(key_of, as_list(options.categorical)),
    )
    described = {
        name: Column(
            name, "number" if name == weight else kind_of(raw), **table.notations.get(name, PLAIN)._asdict()
        )
        for name, raw in table.columns.items()
    }

    def part_of(columns: dict[str, pd.Series], source: str) -> Side:
        labels, used = labelling.labels(columns[target], source, notes)
        if n_unlabelled := np.count_nonzero(~used):
            notes.append(f"{source} has {n_unlabelled:,} rows without a label; they are left out.")
        if loss:
            LOSSES[loss].check_labels(labels[used], source)
        if exposure is not None:
            with_exposure(Encoder((described[exposure],)), exposure).exposures(
                columns[exposure][used].to_frame(), source
            )
        times = None if time is None else checked_times(columns[time], used, source)
        if weight is None or weight not in columns:
            if weight is not None:
                notes.warn(f"{source} has no column {weight!r}, so its rows all weigh the same.")
            return Side(columns, labels, used, None, times)
        values = np.where(used, described[weight].values(columns[weight]), 0)
        weights = checked_weights(values, len(used), f"{source}'s `weight` column {weight!r}")
        if n_weightless := np.count_nonzero(used & (weights == 0)):
            notes.append(f"{source} has {n_weightless:,} rows of weight 0; they are left out.")
        return Side(columns, labels, weights > 0, weights, times)

    def other_part(rows: TableSource, source: str) -> Side:
        needed = [
            labelling.column(target),
            *(described[name] for name in [*features, *as_list(group), *as_list(time)]),
        ]
        optional = [described[name] for name in [*as_list(domain), *as_list(weight), *by]]
        return part_of(dict(read_like(rows, needed, optional, list(described), source).items()), source)

    main = part_of(table.columns, "The table")
    _report_kind(target, labelling, main.labels[main.used], bool(as_list(options.positive)), notes)
    sides = {"source": main}
    if ood_data is not None:
        sides["shifted"] = other_part(ood_data, "The `ood_data` table")
    if validation is not None:
        sides["validation"] = other_part(validation, "The `validation` table")
    if time is not None:
        check_times_vary(described[time], np.concatenate([part.used_times for part in sides.values()]))
    order = None if time is None else described[time]
    return Assembly(
        options, sides, labelling, target, order, domain, group, weight, features, by, table.notations, notes
    )


def _lends_features(unlabelled: object) -> bool:
    return isinstance(unlabelled, str) and unlabelled == LENT_SPLIT


def read_unlabelled(
    rows: "TableSource | None", encoder: Encoder, splits: Mapping[str, Split]
) -> pd.DataFrame | None:
    if _lends_features(rows):
        return splits[LENT_SPLIT].frame if LENT_SPLIT in splits else None
    return (
        None
        if rows is None
        else read_like(
            rows, encoder.columns, [], [column.name for column in encoder.columns], "The `unlabelled` table"
        )
    )


def _roles(
    table: Table, options: TableOptions
) -> tuple[str, str | None, str | None, str | None, str | None, list[str]]:
    """Spell the named columns as the table does, and list the columns that remain as features."""
    names, target, domain, group = list(table.columns), options.target, options.domain, options.group
    if not len(table):
        raise InputError("The table has no rows. It needs a header and one row for each example.")
    hint = headerless_hint(names)
    if target is None:
        raise InputError(
            f"Name the column of labels with `target`. The columns are {listed(names, 30)}. {hint}".strip()
        )
    target = find_column(target, names, "`target`", hint)
    time = None if options.time is None else find_column(options.time, names, "`time`", hint)
    domain = None if domain is None else find_column(domain, names, "`domain`", hint)
    group = None if group is None else find_column(group, names, "`group`", hint)
    weight = None if options.weight is None else find_column(options.weight, names, "`weight`", hint)
    dropped = {find_column(name, names, "`drop`", hint) for name in as_list(options.drop)}
    for name in as_list(options.categorical):
        find_column(name, names, "`categorical`", hint)
    if weight is not None and weight in (target, time, domain, group):
        raise InputError(
            f"{weight!r} is the `weight`, so it cannot also be the target, time, domain or group."
        )
    if target in (time, domain, group, *dropped):
        raise InputError(
            f"{target!r} is the target, so it cannot also be named by `time`, `domain`, `group` or `drop`."
        )
    no_features = {target, domain, group, weight} - {time} | dropped
    features = [name for name in names if name not in no_features]
    return target, time, None if domain == time else domain, group, weight, features


def _report_kind(target: str, labelling: Labelling, labels: np.ndarray, named: bool, notes: Notes) -> None:
    if not isinstance(labelling, ClassLabelling):
        notes.append(f"The task is regression: {target!r} is read as a number.")
        return
    if (n_classes := len(labelling.classes)) > 2:
        notes.append(
            f"The task is multiclass: {target!r} has {n_classes} classes, {listed(labelling.classes)}."
        )
        return
    notes.append(f"The task is binary: {target!r} has two classes.")
    negative, positive = labelling.classes
    if named or labelling.is_evident or labels.mean() <= _SURPRISING_POSITIVE_SHARE:
        notes.append(f"The positive class of {target!r} is {positive!r}.")
    else:
        notes.warn(
            f"The positive class of {target!r} is {positive!r} only because it sorts last, and "
            f"{labels.mean():.0%} of the rows have it. To predict {negative!r}, name that with `positive`."
        )


def _check_shift(
    time: str | None, domain: str | None, ood: list[Any], ood_data: "TableSource | None"
) -> None:
    if ood and ood_data is not None:
        raise InputError("Give the shifted rows either by `ood` or by `ood_data`, not by both.")
    if ood and domain is None and time is None:
        raise InputError("`ood` needs `domain` or `time`, the column that holds those values.")


def _only(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: frame[name] for name in names}, copy=False)


def _inferred(encoder: Encoder) -> list[str]:
    notes = []
    for kind, plural in (("number", "numbers"), ("date", "dates"), ("category", "categories")):
        if names := [column.name for column in encoder.columns if column.kind == kind]:
            notes.append(f"Read as {plural}: {listed(names, 12)}.")
    for spelling in sorted({column.spelling for column in encoder.columns} - {""}):
        names = [column.name for column in encoder.columns if column.spelling == spelling]
        notes.append(
            f"Read as written {spelling if 'first' in spelling else 'with a ' + spelling}: {listed(names)}."
        )
    if merged := [column.name for column in encoder.columns if column.has_other]:
        notes.append(f"Rare levels share one feature in {listed(merged)}.")
    for column in encoder.columns:
        if "none" in column.levels and "" in column.levels + column.lookalikes:
            notes.append(
                f"Column {column.name!r} has both missing values and the level None. MLflow's server reads "
                "that word in a CSV request as missing, so send it JSON."
            )
    return notes
