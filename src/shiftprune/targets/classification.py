"""What targets of two classes and of several share: the log loss, and metrics of probabilities."""

from abc import abstractmethod

import numpy as np

from shiftprune.targets.base import Target
from shiftprune.targets.metrics import classes
from shiftprune.targets.metrics.bootstrap import Plan, Weights, bootstrap_means, estimate
from shiftprune.targets.metrics.evaluation import Answers, Evaluation

LEAST_PROBABILITY = 1e-9
_FEWEST_OF_A_CLASS = 10


class Classification(Target):
    headline, curves = "auc", ("pr_curves", "recall")
    usual_proxy, usual_truth, squared_error, diagnostic = "oob/calibrated_log_loss", "auc", "brier", "auprc20"
    score_scale = "log_odds"
    estimator_type, response_method = "classifier", "predict_proba"

    def __str__(self) -> str:
        return f"the classes {list(self.classes)}"

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        means = self.means(scores)
        return means * (1 - means)

    def view_labels(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.uint8)

    def fault_in(self, predictions: np.ndarray) -> str | None:
        is_sound = 0 <= predictions.min() <= predictions.max() <= 1 + LEAST_PROBABILITY
        return None if is_sound else "probabilities from 0 to 1"

    @abstractmethod
    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        """The position of each row's predicted class, given what `expected` gives."""

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self.class_array[self.decisions(self.means(scores))]

    def answers(self, scores: np.ndarray) -> Answers:
        return Answers(means := self.means(scores), self.decisions(means))

    def evaluate(
        self, labels: np.ndarray, answers: Answers, weights: Weights = None, plan: Plan | None = None
    ) -> Evaluation:
        return classes.evaluate(labels, answers.expected, weights, plan)

    def detailed_metrics(self, labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict:
        return {"accuracy": np.average(answers.predicted == labels, weights=weights)}

    def loss_difference(
        self, labels: np.ndarray, first: Answers, second: Answers, weights: Weights, plan: Plan
    ) -> dict[str, float]:
        by_row = classes.log_losses(labels, first.expected) - classes.log_losses(labels, second.expected)
        (resampled,) = bootstrap_means(by_row[None], weights, plan)
        return estimate(np.average(by_row, weights=weights), resampled).named("log_loss_difference")

    def can_judge(self, labels: np.ndarray) -> bool:
        return bool(np.count_nonzero(np.bincount(labels) >= _FEWEST_OF_A_CLASS) >= 2)
