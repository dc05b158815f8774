"""Gradient boosters, each cut back to the round with the lowest loss on `validation`."""

import importlib.util
import inspect
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftprune.learners.library import Library, Training
from shiftprune.learners.settings import LearnerSettings
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.threads import thread_count

if TYPE_CHECKING:
    import catboost
    import lightgbm
    import xgboost

# CatBoost grows other trees on another number of threads, so the number must not follow the machine.
_CATBOOST_THREADS = 2


@dataclass(frozen=True)
class XGBoost(Library):
    booster: "xgboost.Booster"

    name = "xgboost"
    packages = ("xgboost",)
    scaled: ClassVar = {"colsample_bytree": Training.column_share, "min_child_weight": Training.leaf_weight}

    @classmethod
    def fit(cls, training: Training, settings: LearnerSettings, seed: int) -> Self:
        import xgboost

        parameters, threads, categories = (
            settings.parameters,
            thread_count(),
            set(training.features.categories),
        )
        fixed = (
            training.target.objective(cls.name) | {"seed": seed, "nthread": threads} | training.constraints
        )
        types = ["c" if at in categories else "q" for at in range(training.train.matrix.shape[1])]
        layout: dict[str, Any] = {"feature_types": types, "enable_categorical": True, "nthread": threads}
        fitted, held_out = (
            {
                "data": rows.matrix,
                "label": rows.encoded,
                "weight": rows.weights,
                "base_margin": offsets,
                **layout,
            }
            for rows, offsets in zip((training.train, training.validation), training.offsets, strict=True)
        )
        train: xgboost.DMatrix
        try:
            # The binned matrix takes a quarter of the memory, but only the default method can read it.
            if parameters.get("tree_method", "hist") == "hist":
                train = xgboost.QuantileDMatrix(**fitted, max_bin=parameters.get("max_bin"))
            else:
                train = xgboost.DMatrix(**fitted)
            booster = xgboost.train(
                parameters | fixed,
                train,
                settings.max_rounds,
                evals=[(xgboost.DMatrix(**held_out), "validation")],
                early_stopping_rounds=settings.patience or settings.max_rounds,
                verbose_eval=False,
            )
            return cls(booster[: booster.best_iteration + 1])
        except xgboost.core.XGBoostError as error:
            raise cls.refusal(error) from None

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import xgboost

        return cls(xgboost.Booster({"nthread": thread_count()}, model_file=bytearray(content)))

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))

    def scores(self, matrix: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        return self.booster.inplace_predict(matrix, predict_type="margin", base_margin=offsets)

    @property
    def n_trees(self) -> int:
        config = json.loads(self.booster.save_config())["learner"]["gradient_booster"]
        # The booster `dart` holds its trees one level down.
        return int(config.get("gbtree", config)["gbtree_model_param"]["num_trees"])

    @classmethod
    def parameter_names(cls) -> set[str]:
        import xgboost

        ours = {"objective", "eval_metric", "random_state", "n_jobs"}
        return set(xgboost.XGBClassifier().get_xgb_params()) - ours

    @classmethod
    def check(cls, settings: LearnerSettings, names: set[str]) -> None:
        super().check(settings, names)
        if settings.parameters.get("tree_method") == "exact" and settings.columns == "raw":
            raise InputError(
                "tree_method: exact cannot split categories. Add `columns: encoded`, or use hist or approx."
            )


@dataclass(frozen=True)
class CatBoost(Library):
    booster: "catboost.CatBoost"

    name = "catboost"
    packages = ("catboost",)
    scaled: ClassVar = {"rsm": Training.column_share}

    @classmethod
    def fit(cls, training: Training, settings: LearnerSettings, seed: int) -> Self:
        import catboost

        categories = training.features.categories
        try:
            train, validation = (
                catboost.Pool(_with_whole_codes(matrix, categories), encoded, categories, weight=weights)
                for matrix, _, encoded, weights in (training.train, training.validation)
            )
            defaults = training.target.objective(cls.name) | {"thread_count": _CATBOOST_THREADS}
            # For several classes its default way of drawing rows takes no `subsample`.
            if training.target.shape and "subsample" in settings.parameters:
                defaults["bootstrap_type"] = "Bernoulli"
            fixed = {
                "iterations": settings.max_rounds,
                "early_stopping_rounds": settings.patience,
                "random_seed": seed,
                "allow_writing_files": False,
                "verbose": False,
            }
            chosen = defaults | settings.parameters | fixed | training.constraints
            booster = catboost.CatBoost({name: value for name, value in chosen.items() if value is not None})
            return cls(booster.fit(train, eval_set=validation))
        except catboost.CatBoostError as error:
            raise cls.refusal(error) from None

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import catboost

        return cls(catboost.CatBoost().load_model(blob=content))

    def to_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            self.booster.save_model(str(path))
            return path.read_bytes()

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        rows = _with_whole_codes(matrix, self.booster.get_cat_feature_indices())
        return self.booster.predict(rows, "RawFormulaVal", thread_count=thread_count())

    @property
    def n_trees(self) -> int:
        return self.booster.tree_count_

    @classmethod
    def parameter_names(cls) -> set[str]:
        import catboost

        rounds = {"iterations", "n_estimators", "num_boost_round", "num_trees", "early_stopping_rounds"}
        ours = {"random_seed", "random_state", "allow_writing_files", "verbose", "cat_features"}
        return set(inspect.signature(catboost.CatBoostClassifier).parameters) - rounds - ours


@dataclass(frozen=True)
class LightGBM(Library):
    booster: "lightgbm.Booster"

    name = "lightgbm"
    packages = ("lightgbm",)
    scaled: ClassVar = {
        "colsample_bytree": Training.column_share,
        **dict.fromkeys(["min_child_samples", "min_data_per_group", "cat_smooth"], Training.leaf_rows),
    }

    @classmethod
    def fit(cls, training: Training, settings: LearnerSettings, seed: int) -> Self:
        import lightgbm

        fixed = training.target.objective(cls.name) | {
            "seed": seed,
            "num_threads": thread_count(),
            "verbosity": -1,
        }
        # These two make the trees the same on any number of threads.
        fixed |= {"deterministic": True, "force_col_wise": True}
        if any(training.signs):
            # Its "advanced" method is less strict, and steps against the constraints in our tests.
            fixed |= {"monotone_constraints": list(training.signs)}
        rows, held_out = training.train, training.validation
        train = lightgbm.Dataset(
            rows.matrix, rows.encoded, weight=rows.weights, categorical_feature=training.features.categories
        )
        try:
            booster = lightgbm.train(
                settings.parameters | fixed,
                train,
                settings.max_rounds,
                valid_sets=[train.create_valid(held_out.matrix, held_out.encoded, held_out.weights)],
                callbacks=[lightgbm.early_stopping(settings.patience or settings.max_rounds, verbose=False)],
            )
        except lightgbm.basic.LightGBMError as error:
            raise cls.refusal(error) from None
        return cls(booster)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import lightgbm

        return cls(lightgbm.Booster(model_str=content.decode()))

    def to_bytes(self) -> bytes:
        return self.booster.model_to_string().encode()

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster.predict(matrix, raw_score=True, num_threads=thread_count()))

    @property
    def n_trees(self) -> int:
        return self.booster.num_trees()

    @classmethod
    def parameter_names(cls) -> set[str]:
        import lightgbm

        ours = {"n_estimators", "objective", "random_state", "n_jobs", "class_weight", "importance_type"}
        # Its scikit-learn class takes these too, but does not list them.
        categorical = {"cat_l2", "cat_smooth", "max_cat_threshold", "max_cat_to_onehot", "min_data_per_group"}
        others = {"extra_trees", "feature_fraction_bynode", "max_bin", "min_data_in_bin", "path_smooth"}
        return set(lightgbm.LGBMClassifier().get_params()) - ours | categorical | others

    @classmethod
    def check(cls, settings: LearnerSettings, names: set[str]) -> None:
        if importlib.util.find_spec("lightgbm") is None:
            raise InputError(
                "LightGBM is not installed. Run `pip install 'shiftprune[lightgbm]'`, "
                "or leave it out of `baselines`."
            )
        super().check(settings, names)


def _with_whole_codes(matrix: np.ndarray, categories: list[int]) -> pd.DataFrame:
    """CatBoost takes a level only as text or a whole number, so an unseen one becomes -1."""
    columns = dict(enumerate(np.asfortranarray(matrix).T))
    return pd.DataFrame(
        columns | {at: np.nan_to_num(columns[at], nan=-1).astype(np.int32) for at in categories}
    )
