"""The options that make a table a task. Keywords, flags and study-file keys are all made from this model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from shiftprune.runtime.options import option, takes_options

if TYPE_CHECKING:
    from shiftprune.tables.frames import TableLike

TableSource: TypeAlias = "TableLike | str | PathLike[str]"


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    target: str | None = option("COL", "The column to predict. Rows without a label are left out.")
    task: str | None = option(
        "binary|multiclass|regression", "The kind of problem. By default it is inferred from the label."
    )
    positive: Any = option(
        "VALUE", "A label that counts as positive. All the others then count as negative.", several=True
    )
    loss: str | None = option(
        "squared|poisson|tweedie", "For a number: poisson suits counts, and tweedie amounts with many zeros."
    )
    exposure: str | None = option(
        "COL", "With poisson or tweedie, the time or size that each prediction is in proportion to."
    )
    weight: str | None = option("COL", "Each row's weight, in fitting and in every metric.")
    time: str | None = option(
        "COL", "A date, year or counter that orders the rows. By default, the latest fifth are shifted."
    )
    domain: str | None = option("COL", "The column that defines the shift. It is never a feature.")
    ood: Any = option(
        "VALUE",
        "A shifted value of the domain, or else of the time: also '>=50', '2001..2003' or '!=north'.",
        several=True,
    )
    ood_data: "TableSource | None" = option("FILE", "Shifted rows, as a second labelled table.")
    validation: "TableSource | None" = option("FILE", "Your own validation rows.")
    unlabelled: "TableSource | None" = option(
        "FILE", "Unlabelled rows of the deployment population; or ood_validation, for that split's features."
    )
    split_seed: int | None = option("S", "Cuts the rows another way. 0 is TableShift's cut.", flag=int)
    group: str | None = option("COL", "Rows that share a value of this column stay in one split.")
    by: str | Sequence[str] = option(
        "COL", "Also report test results for each group of this column.", several=True, default=()
    )
    drop: str | Sequence[str] = option("COL", "A column to leave out.", several=True, default=())
    categorical: str | Sequence[str] = option(
        "COL",
        "A column of codes, kept as written even where they look like numbers.",
        several=True,
        default=(),
    )


# As `unlabelled`, this names a split and not a file.
LENT_SPLIT = "ood_validation"
TABLE_OPTIONS = {option.name: option for option in fields(TableOptions)}


takes_table_options = takes_options(TableOptions)
