"""A correction to a model's score, with a Gaussian prior around no change.

It has an intercept; a slope on the score, and one on the trees' part less the linear part; a term for each
node; and a term for each column of the linear part. All of these fold back into the model's own values.
A model of rules has a term for each rule in place of each node, and keeps its monotone constraints.
"""

import itertools
from dataclasses import replace

import numpy as np

from shiftprune.finishing.additive import scaled
from shiftprune.finishing.column_terms import ColumnScales, ColumnTerms
from shiftprune.finishing.evidence import log_evidences
from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import JoinedTerms, Terms, fit_ridge
from shiftprune.finishing.rules.constraints import MonotoneCorrection
from shiftprune.finishing.rules.terms import RuleTerms
from shiftprune.model.calibration import Calibration
from shiftprune.model.model import Model, replace_parts
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.targets.base import LEAST_SLOPE
from shiftprune.task.splitting import Split

# Prior variances. Those of the nodes and of the columns are for a row's sum of such terms.
# For a number, all are in units of the noise's variance.
_LINE_VARIANCES = np.array([1.0, 0.05, 0.1])
_NODE_VARIANCES = (0.03, 0.3, 1.5, 6.0)
_COLUMN_VARIANCES = (0.03, 0.4)
_LARGEST_VARIANCE = 1e6
_MOST_ITERATIONS = 200


class Correction:
    """The terms for these rows. A model of trees must be a plain sum; any other gets only a new line."""

    def __init__(self, model: Model, rows: Split) -> None:
        self._model, self._rows, self._target = model, rows, model.target
        self._scores, parts, linear = model._scores(rows.frame), model._parts, model._linear
        labels = self._target.clip_outliers(rows.labels, self._target.expected(self._scores))
        self._encoded = self._target.encode(labels)
        self._nodes: NodeTerms | RuleTerms | None = None
        self._scales = self._monotone = None
        self._details: list[NodeTerms | RuleTerms | ColumnTerms] = []
        self._choices: list[tuple[float, ...]] = []
        difference = np.zeros_like(self._scores)
        if isinstance(parts, TreeMembers) and model.size:
            trees, leaves = parts.trees, parts.trees.leaves(parts.encoder.transform(rows.frame))
            self._nodes = (
                RuleTerms(trees, parts.rulebook, leaves) if parts.rulebook else NodeTerms(trees, leaves)
            )
            self._details.append(self._nodes)
            self._choices.append(_NODE_VARIANCES)
        if linear:
            self._scales = ColumnScales.at_knots(model.encoder, linear.knots, rows.frame)
            if isinstance(parts, TreeMembers) and parts.rulebook and parts.rulebook.directions:
                self._monotone = MonotoneCorrection(parts, linear, self._scales)
                self._scales = self._monotone.scales
            self._details.append(ColumnTerms(self._scales, rows.frame))
            self._choices.append(_COLUMN_VARIANCES)
            difference = self._scores - 2 * linear.scores(rows.frame, model.encoder)
        self._line = _LineTerms(self._scores, difference)
        # A number can move by many times its noise, and the intercept must be free to follow.
        errors = self._encoded - self._target.means(self._scores)
        offset = np.square(errors.mean(axis=0)).max() / self._target.noise(errors.var())
        self._line_variances = np.maximum(_LINE_VARIANCES, [min(offset, _LARGEST_VARIANCE), 0, 0])
        # The mean of the Gram matrix's diagonal. It may be that no rule holds for any of the rows.
        self._sizes = np.array(
            [max(1, each.square_sums(np.ones(len(rows))).sum() / len(rows)) for each in self._details]
        )

    def likely_variances(self, chance_of_no_change: float) -> np.ndarray:
        """The posterior mean of a factor on the line's variances, then of the nodes' and columns' variance.

        Time grows with the cube of the rows.
        """
        fitted = self._line.scores(self._fit(self._line, self._line_variances))
        kernels = [each.gram() / size for each, size in zip(self._details, self._sizes, strict=True)]
        kernels.insert(0, self._line.gram(self._line_variances))
        changes = list(itertools.product([1.0], *self._choices))
        candidates = np.array([[0.0] * len(kernels), *changes])
        priors = [chance_of_no_change, *[(1 - chance_of_no_change) / len(changes)] * len(changes)]
        logs = log_evidences(
            self._target, self._scores, fitted, self._encoded, self._rows.row_weights, kernels, candidates
        )
        # The floor keeps every variance above zero.
        return np.average(candidates, 0, priors * np.exp(np.maximum(logs - logs.max(), -100)))

    def corrected_model(self, variances: np.ndarray) -> Model:
        """The model plus the most probable correction, given what `likely_variances` returns."""
        model, everything = self._model, JoinedTerms([self._line, *self._details])
        sized = zip(self._details, variances[1:] / self._sizes, strict=True)
        by_term = [variances[0] * self._line_variances, *(np.full(len(terms), each) for terms, each in sized)]
        terms = self._fit(everything, np.concatenate(by_term))
        if self._monotone:
            terms = self._fit(everything, np.concatenate(by_term), _bounds(self._monotone, *terms[1:3]))
        line, *details = everything.split(terms)
        shift, slope, balance = self._line.coefficients(line)
        parts, old, linear = model._parts, model._calibration, model._linear
        intercept = np.asarray((1 + slope + balance) * np.asarray(old.intercept) + shift).tolist()
        if not isinstance(parts, TreeMembers):
            return replace_parts(
                model, calibration=Calibration(old.scale, (1 + slope) * old.slope, intercept)
            )
        if self._nodes:
            values = (1 + slope + balance) * parts.trees.values + self._nodes.values(details[0])
            parts = replace(parts, trees=parts.trees.with_values(values))
        if linear and self._scales:
            linear = scaled(linear, 1 + slope - balance, plus=self._scales.linear_part(details[-1]))
            if self._monotone:
                parts, linear = self._monotone.exact(parts, linear)
        return replace_parts(model, parts=parts, linear=linear, calibration=replace(old, intercept=intercept))

    def _fit(self, terms: Terms, variances: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
        centres, weights = np.zeros((len(terms), *self._target.shape)), self._rows.weights
        return fit_ridge(
            self._target,
            terms,
            self._encoded,
            1 / variances,
            centres,
            weights=weights,
            most_iterations=_MOST_ITERATIONS,
            bounds=bounds,
        )


def _bounds(monotone: MonotoneCorrection, slope: float, balance: float) -> np.ndarray:
    """The slopes of a free fit are held, short of turning a part over. Each other term then has a limit."""
    of_rules, of_curves = np.maximum([1 + slope + balance, 1 + slope - balance], LEAST_SLOPE)
    held = [(of_rules + of_curves) / 2 - 1, (of_rules - of_curves) / 2]
    return np.hstack([[[-np.inf, *held], [np.inf, *held]], monotone.bounds(of_rules, of_curves)])


class _LineTerms:
    """The model's scores plus an intercept and two slopes.

    Each class has its own intercept. The classes share a slope, which is the scaled sum of their terms.
    """

    def __init__(self, scores: np.ndarray, difference: np.ndarray) -> None:
        self._scores, inputs = scores, np.array([scores, difference])
        self._means = inputs.mean(axis=1)
        inputs = (inputs - self._means[:, None]).reshape(2, len(scores), -1)
        self._n_outputs = inputs.shape[2]
        # Adding the same number to each class's score changes nothing.
        self._inputs = inputs - inputs.mean(axis=2, keepdims=True) if self._n_outputs > 1 else inputs

    def __len__(self) -> int:
        return 3

    def coefficients(self, terms: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The intercept and the slopes for inputs that are not centred."""
        slopes = self._slopes(terms)
        return terms[0] - slopes @ self._means, float(slopes[0]), float(slopes[1])

    def scores(self, terms: np.ndarray) -> np.ndarray:
        sloped = np.tensordot(self._slopes(terms), self._inputs, 1)
        return self._scores + terms[0] + sloped.reshape(self._scores.shape)

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return self._sums(self._inputs / np.sqrt(self._n_outputs), by_row)

    def square_sums(self, by_row: np.ndarray) -> np.ndarray:
        return self._sums(self._inputs**2 / self._n_outputs, by_row)

    def gram(self, variances: np.ndarray) -> np.ndarray:
        """The prior covariance of the rows' corrections, as a mean over the classes."""
        inputs = np.hstack(list(np.sqrt(variances[1:] / self._n_outputs)[:, None, None] * self._inputs))
        return variances[0] + np.einsum("ik,jk", inputs, inputs)

    def _slopes(self, terms: np.ndarray) -> np.ndarray:
        return terms[1:].reshape(2, -1).sum(axis=1) / np.sqrt(self._n_outputs)

    def _sums(self, inputs: np.ndarray, by_row: np.ndarray) -> np.ndarray:
        shared = (inputs.reshape(2, -1) * by_row.ravel()).sum(axis=1)
        return np.array(np.broadcast_arrays(by_row.sum(axis=0), *shared))
