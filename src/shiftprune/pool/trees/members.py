"""Our own trees as the members of a pool or model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.pool.storage import Header, read_arrays
from shiftprune.pool.trees.packed import Trees
from shiftprune.pool.trees.paths import Rulebook
from shiftprune.runtime.progress import Advance

# Beyond this, compressing takes longer than growing.
_MOST_NODES_COMPRESSED = 500_000


@dataclass(frozen=True)
class TreeMembers:
    encoder: Encoder
    trees: Trees
    rulebook: Rulebook | None = None

    @property
    def node_counts(self) -> np.ndarray:
        return self.trees.node_counts

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, chosen: np.ndarray, encoder: Encoder) -> "TreeMembers":
        if np.array_equal(chosen, np.arange(len(self))):
            return TreeMembers(encoder, self.trees, self.rulebook)
        return TreeMembers(encoder, self.trees.take(chosen))

    def predict_bytes(
        self, frame: pd.DataFrame, advance: Advance | None = None, train_positions: np.ndarray | None = None
    ) -> np.ndarray:
        return self.trees.predict_bytes(self.encoder.transform(frame, train_positions), advance)

    def weighted_sum(self, frame: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [self.trees.weighted_sum(rows, weights) for rows in self.encoder.compact(frame)]
        )

    def requirements(self) -> list[str]:
        return []

    def save(self, folder: Path) -> Header:
        write = np.savez_compressed if len(self.trees.nodes) <= _MOST_NODES_COMPRESSED else np.savez
        arrays = {name: getattr(self.trees, name) for name in ("nodes", "starts", "class_values")}
        write(folder / "trees.npz", **{name: array for name, array in arrays.items() if array is not None})
        rules = {"rulebook": asdict(self.rulebook)} if self.rulebook else {}
        return {"kind": "trees", "encoder": self.encoder.to_dict(), **rules}

    @classmethod
    def load(cls, folder: Path, header: Header, encoder: Encoder, trusted: Sequence[str]) -> "TreeMembers":
        trees = Trees(n_features=encoder.n_features, **read_arrays(folder / "trees.npz"))
        rulebook = Rulebook.from_dict(header["rulebook"], trees) if "rulebook" in header else None
        return cls(encoder, trees, rulebook)
