"""The last steps of a query: from the scores to the answers, by the target's formula."""

from collections.abc import Iterable, Sequence

import numpy as np

from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_text import Step, case, interpolation, literal

# The column that holds the sum of an interval's `tables`.
LOG_FACTOR = "log_factor"
# PostgreSQL raises an error where an exponential overflows or underflows.
_FARTHEST_EXPONENT = 80


def answer_steps(model: RawModel) -> list[Step]:
    formulas = _Formulas(model.labels)
    answers = model.target.exported(formulas, [f"score{at}" for at in range(model.n_scores)])
    if model.interval:
        # The ends read the prediction many times, so it is computed in a step before them.
        formulas.steps.append({"predicted": answers[0], LOG_FACTOR: LOG_FACTOR})
        answers = ["predicted", *model.interval.exported(model.target, formulas, "predicted", LOG_FACTOR)]
    return [*formulas.steps, dict(zip(model.answer_names, answers, strict=True))]


class _Formulas:
    """`sigmoid` and `softmax` add steps, after which only their results can be read."""

    def __init__(self, labels: np.ndarray) -> None:
        self._labels, self.steps = list(map(literal, labels)), list[Step]()

    def add(self, first: str, second: str | float) -> str:
        return f"({first} + {second if isinstance(second, str) else literal(float(second))})"

    def multiply(self, first: str, second: str | float) -> str:
        return f"{first} * {second if isinstance(second, str) else literal(float(second))}"

    def at_least(self, value: str, least: float) -> str:
        return case([(f"{value} < {literal(float(least))}", literal(float(least)))], value)

    def exp(self, exponent: str) -> str:
        far = _FARTHEST_EXPONENT
        return f"EXP({case([(f'{exponent} > {far}', far), (f'{exponent} < -{far}', -far)], exponent)})"

    def interpolate(self, value: str, knots: np.ndarray, heights: np.ndarray) -> str:
        return interpolation(value, knots, heights)

    def sigmoid(self, log_odds: str) -> str:
        self.steps.append({"p": f"1 / (1 + {self.exp(f'-{log_odds}')})"})
        return "p"

    def softmax(self, scores: Sequence[str]) -> list[str]:
        odds = {f"odds{at}": self.exp(f"{score} - top") for at, score in enumerate(scores)}
        shares = {f"p{at}": f"{name} / ({' + '.join(odds)})" for at, name in enumerate(odds)}
        self.steps += [
            {score: score for score in scores} | {"top": _of_largest(scores, scores)},
            odds,
            shares,
        ]
        return list(shares)

    def flagged(self, probability: str, least: float) -> str:
        return case([(f"{probability} >= {literal(least)}", self._labels[1])], self._labels[0])

    def likeliest(self, probabilities: Sequence[str]) -> tuple[str, str]:
        return _of_largest(probabilities, self._labels), _of_largest(probabilities, probabilities)


def _of_largest(values: Sequence[str], results: Iterable[str]) -> str:
    tests = (" AND ".join(f"{own} >= {later}" for later in values[at + 1 :]) for at, own in enumerate(values))
    *branches, (_, last) = zip(tests, results, strict=True)
    return case(branches, last)
