"""Where the training table kept its labels, so that a model can read a further labelled table alike."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from shiftprune.encoding.column import Column


@dataclass(frozen=True)
class LabelColumn:
    """Part of a `Target`.

    Attributes:
        name: The column of labels.
        positive, negative: The keys of the values in each class, if `positive` merged several into one.
        spelling: The decimal mark of a label that is a number.
        weight, group, time: The columns that those options named.
        time_is_date: Whether times are days since 1970, rather than a year or a counter.
    """

    name: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    spelling: str = ""
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    time_is_date: bool = False

    def with_time(self, column: Column) -> Self:
        return replace(self, time=column.name, time_is_date=column.kind == "date")

    def to_header(self) -> dict[str, Any]:
        """The time has an entry of its own, which a reader of format 2 overlooks."""
        stored = {name: value for name, value in asdict(self).items() if value or name == "name"}
        time = {name: stored.pop(name) for name in ("time", "time_is_date") if name in stored}
        return {"label_column": stored} | ({"time_column": time} if time else {})

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> Self | None:
        if "label_column" not in header:
            return None
        stored = {**header["label_column"], **header.get("time_column", {})}
        keys: dict[str, Any] = {name: tuple(stored.get(name, ())) for name in ("positive", "negative")}
        return cls(**stored | keys)
