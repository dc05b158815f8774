"""Where the training table kept its labels, so that a model can read a further labelled table alike."""

from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class LabelColumn:
    """Part of a `Target`.

    Attributes:
        name: The column of labels.
        positive, negative: The keys of the values in each class, if `positive` merged several into one.
        spelling: The decimal mark of a label that is a number.
        weight, group: The columns that those options named.
    """

    name: str
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    spelling: str = ""
    weight: str | None = None
    group: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name == "name"}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        keys: dict[str, Any] = {name: tuple(stored.get(name, ())) for name in ("positive", "negative")}
        return cls(**stored | keys)
