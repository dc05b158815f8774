"""Fit curves to a teacher's answers, and then any rules together with them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from shiftprune.finishing.lesson import Lesson
from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.ridge import JoinedTerms, SparseTerms, Terms, fit_ridge, sign_bounds
from shiftprune.finishing.rules.candidates import Candidates
from shiftprune.finishing.rules.constraints import demanded_signs
from shiftprune.finishing.rules.curves import CurveTerms, carried_on, centred, simplified, with_round_knots
from shiftprune.finishing.rules.shortlist import Problem, Rule, n_set, rows_of, unpacked
from shiftprune.model.linear import LinearPart
from shiftprune.task.task import Task

_MOST_DRAWS, _DRAWS_A_ROW = 2**15, 2
_MOST_TERMS_IN_THE_SEARCH = 400
# Rare rules and needless conditions are found on this many words of the training rows' bits.
_MOST_WORDS_CHECKED = 1024
_PENALTY = 1.0
_MOST_ITERATIONS = 100
# A knot or a column must explain this share of what the teacher explains.
_PRICE = 3e-4
# It must also explain what a term would by chance in the training rows, and a condition this share of that.
_SHARE_OF_CHANCE = 0.01
# A knot beyond the training range counts as if this share of the rows lay there.
_SHARE_BEYOND = 0.1


class Student:
    """The curves' knots and levels are chosen once, before any rule."""

    def __init__(
        self, task: Task, lesson: Lesson, candidates: Candidates, directions: Mapping[str, int]
    ) -> None:
        self._lesson, self._candidates, self._target = lesson, candidates, task.outcome
        self._means = task.outcome.means(lesson.answers)
        encoder, rows = candidates.encoder, lesson.rows
        self._bits, self._training_bits = candidates.bits(rows), candidates.bits(task.splits["train"].frame)
        self._signs = demanded_signs(encoder, candidates.conditions, directions)
        self._directions = [directions.get(column.name, 0) for column in encoder.term_columns]
        flat = np.broadcast_to(self._target.link(self._means.mean(axis=0)), lesson.answers.shape)
        self._whole_loss, self._weights = self._loss(flat), self._curvatures(lesson.answers)
        self._by_chance = lesson.noise * len(rows) / len(task.splits["train"])
        self._price = max(2 * _PRICE * self._whole_loss, self._by_chance)

        self._straight = with_round_knots(fit_linear(task, encoder).part, encoder)
        fine = CurveTerms(self._straight, encoder, rows, directions)
        bent = fine.linear_part(self._fit(fine, fine.centres, fine.signs))
        few = simplified(bent, fine.masses(self._weights), self._price)
        self._curves = CurveTerms(few, encoder, rows, directions, keeps_ties=True)
        self._terms = self._fit(self._curves, self._curves.centres, self._curves.signs)

    def problem(self) -> Problem:
        """The loss as a parabola at the curves' scores, on rows drawn in proportion to its curvature."""
        scores, rows = self._curves.scores(self._terms), self._lesson.rows
        weights = (self._curvatures(scores) + self._weights) / 2
        n_drawn = min(_MOST_DRAWS, _DRAWS_A_ROW * len(rows))
        drawn = np.cumsum(weights).searchsorted((np.arange(n_drawn) + 0.5) * weights.sum() / n_drawn)
        gradients = self._target.gradients(scores, self._means).reshape(len(rows), -1)
        errors = -gradients[drawn] / weights[drawn, None]
        # A rise that its bound holds at 0 is taken to stay there.
        free = np.flatnonzero(
            (self._curves.signs == 0) | self._terms.reshape(len(self._terms), -1).any(axis=1)
        )
        heaviest = np.argsort(-self._curves.sums(weights)[free], kind="stable")[:_MOST_TERMS_IN_THE_SEARCH]
        matrix = self._curves.matrix[drawn][:, free[heaviest]]
        penalty = max(1.0, _PENALTY * n_drawn / weights.sum())
        factor = np.linalg.cholesky((matrix.T @ matrix).toarray() + penalty * np.eye(matrix.shape[1]))
        curves = (matrix @ np.linalg.inv(factor).T).astype(np.float32)
        errors -= curves @ (curves.T @ errors.astype(np.float32))
        bits = self._candidates.bits(rows.iloc[drawn])
        return Problem(
            bits,
            self._training_bits[:, :: -(-self._training_bits.shape[1] // _MOST_WORDS_CHECKED)].copy(),
            self._signs,
            curves,
            errors,
            penalty,
            _SHARE_OF_CHANCE * self._by_chance * n_drawn / weights.sum(),
            self._candidates.plainer,
        )

    def fit(self, rules: Sequence[Rule]) -> tuple[np.ndarray, LinearPart, float]:
        """The rules' effects, the curves, and the share of the teacher's answers that both explain."""
        holds = unpacked(rows_of(rules, self._bits), len(self._means))
        both = JoinedTerms([self._curves, SparseTerms(sparse.csr_array(holds).T.astype(float))])
        signs = np.append(self._curves.signs, [self._signs[list(rule)].sum() for rule in rules])
        terms = self._fit(
            both, np.concatenate([self._terms, np.zeros((len(rules), *self._target.shape))]), signs
        )
        of_curves, effects = both.split(terms)
        linear = centred(self._curves.linear_part(of_curves), self._curves.masses(np.ones(len(self._means))))
        if trend := self._lesson.trend:
            price = self._price / (_SHARE_BEYOND * self._weights.sum())
            trend = with_round_knots(trend, self._candidates.encoder)
            linear = carried_on(linear, trend, self._straight, self._directions, price)
        return effects, linear, 1 - self._loss(both.scores(terms)) / self._whole_loss

    def shares(self, rules: Sequence[Rule]) -> np.ndarray:
        """Of the training rows, for which each rule holds."""
        return n_set(rows_of(rules, self._training_bits)) / n_set(self._training_bits[0])

    def _fit(self, terms: Terms, centres: np.ndarray, signs: np.ndarray) -> np.ndarray:
        bounds = sign_bounds(signs) if signs.any() else None
        return fit_ridge(
            self._target,
            terms,
            self._means,
            _PENALTY,
            centres,
            bounds=bounds,
            most_iterations=_MOST_ITERATIONS,
        )

    def _loss(self, scores: np.ndarray) -> float:
        """Above the teacher's own, and never 0."""
        losses = self._target.losses(scores, self._means) - self._target.losses(
            self._lesson.answers, self._means
        )
        return max(float(losses.sum()), 1e-12)

    def _curvatures(self, scores: np.ndarray) -> np.ndarray:
        return self._target.curvatures(scores).reshape(len(scores), -1).mean(axis=1) + 1e-12
