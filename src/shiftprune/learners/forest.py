"""scikit-learn's random forest. It cannot split categories, so each level becomes its mean label."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias
from zipfile import ZIP_DEFLATED

import numpy as np

from shiftprune.encoding.level_rates import LevelRates
from shiftprune.learners.library import Library, Training
from shiftprune.learners.settings import LearnerSettings
from shiftprune.model.calibration import Calibration
from shiftprune.pool.foreign.vetting import load_estimators
from shiftprune.runtime.threads import thread_count

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    Forest: TypeAlias = RandomForestClassifier | RandomForestRegressor


@dataclass(frozen=True)
class RandomForest(Library):
    """`level_means` holds, by feature, the mean of each level and lastly that for an unseen one."""

    forest: "Forest"
    level_means: dict[int, np.ndarray]
    calibration: Calibration

    name = "random_forest"
    packages = ("sklearn", "skops")
    scaled: ClassVar = {"max_features": Training.column_share, "min_samples_leaf": Training.leaf_rows}

    @classmethod
    def fit(cls, training: Training, settings: LearnerSettings, seed: int) -> Self:
        from sklearn import ensemble

        target, train, validation = training.target, training.train, training.validation
        matrix, labels = train.matrix.copy(), target.encode(train.labels)
        level_means = {}
        for at in training.features.categories:
            n_levels = len(training.features.encoder.columns[at].levels)
            codes = np.nan_to_num(matrix[:, at], nan=n_levels).astype(np.intp)
            rates = LevelRates.fit((), 1.0, codes, labels, n_levels + 1, train.weights)
            level_means[at], matrix[:, at] = np.array(rates.values), rates.of(codes, np.arange(len(codes)))
        forest = getattr(ensemble, f"RandomForest{target.estimator_type.title()}")(
            settings.max_rounds, random_state=seed, n_jobs=thread_count()
        )
        try:
            forest.set_params(**settings.parameters).fit(matrix, train.encoded, train.weights)
        except ValueError as error:
            raise cls.refusal(error) from None
        # Threads would add up the trees in any order, and so change the last digits.
        forest.set_params(n_jobs=1)
        votes = _votes(forest, level_means, validation.matrix, target.shape)
        calibration = Calibration.fit(
            target, votes, validation.labels, target.averaged_scale(target.member_scale()), validation.weights
        )
        return cls(forest, level_means, calibration)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "forest.skops")).write_bytes(content)
            forest, level_means, calibration = load_estimators(file, ())
        return cls(forest, dict(level_means), Calibration(**calibration))

    def to_bytes(self) -> bytes:
        import skops.io

        parts = [self.forest, list(self.level_means.items()), asdict(self.calibration)]
        return skops.io.dumps(parts, compression=ZIP_DEFLATED, compresslevel=1)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        return self.calibration(
            _votes(self.forest, self.level_means, matrix, np.shape(self.calibration.intercept))
        )

    @property
    def n_trees(self) -> int:
        return len(self.forest.estimators_)

    @classmethod
    def parameter_names(cls) -> set[str]:
        from sklearn.ensemble import RandomForestClassifier

        return set(RandomForestClassifier().get_params()) - {"n_estimators", "n_jobs", "random_state"}


def _votes(
    forest: "Forest", level_means: dict[int, np.ndarray], matrix: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    matrix = matrix.copy()
    for at, means in level_means.items():
        matrix[:, at] = means[np.nan_to_num(matrix[:, at], nan=-1).astype(np.intp)]
    if not hasattr(forest, "classes_"):
        return forest.predict(matrix)
    return forest.predict_proba(matrix)[:, slice(None) if shape else 1]
