"""Is the model still good? The verdict of `evaluate`.

A fault is certain when its whole 95% interval lies beyond what is tolerated. One certain fault makes the
model broken, and any other makes it unclear.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.changes import percent
from shiftprune.evaluation.coverage import is_clearly_short
from shiftprune.evaluation.thresholds import Goal
from shiftprune.model import history
from shiftprune.report.model_pages.verdicts import words
from shiftprune.report.model_pages.verdicts.next_steps import OTHER_ROWS, NextSteps
from shiftprune.report.model_pages.verdicts.words import GUESSING, Row, amount, score, sentences
from shiftprune.report.parts.verdict import BROKEN, GOOD, UNCLEAR, Step, Verdict
from shiftprune.targets.metrics.bootstrap import CONFIDENCE, bootstrap_means, estimate

# The tolerated drop in score: this share of the lead over guessing, or of the way to a perfect score.
_OF_THE_LEAD, _OF_THE_REST, _LEAST_DROP = 0.2, 0.5, 0.02
# Also tolerated: mean probabilities off by this factor, a mean error of this share of the typical one,
# this many times the labels outside the interval, and a threshold this far from its goal.
_FACTOR, _BIAS, _MISSES, _OFF_GOAL = 1.5, 0.5, 2, 0.1
# A class of which less than this share is found is named in the headline.
_FEW_FOUND = 0.25
# The scores that come nearest to use on new rows are first.
_STAGES = {
    "cross_validated": "rows held out from adapting",
    "ood_test": "shifted test rows",
    "id_test": "test rows like the training rows",
    "validation": "validation rows, which flatter it a little",
}
_WORSE_THAN_GUESSING = "The model does worse than guessing on these rows."


class Fault(NamedTuple):
    is_certain: bool
    text: str


class Recorded(NamedTuple):
    """Scores from the history, to compare new ones with."""

    when: str
    rows: str
    scores: Row
    n_rows: int
    # If there was one, the `scores` are of a single fold, which may be the best.
    backtest: Row | None


def recorded_scores(steps: Sequence[history.Step], key: str) -> list[Recorded]:
    """The held-out scores of the last step that changed the model's values, the most telling first."""
    for step in reversed(steps):
        if step["action"] not in ("train", "adapt"):
            continue
        when = "at training" if step["action"] == "train" else "when it was adapted"
        sizes, found = step.get("data", {}).get("rows", {}), []
        for stage, rows in _STAGES.items():
            if (scores := step.get("scores", {}).get(stage, {})).get(key) is not None:
                n_rows = scores.get("n_rows") or sizes.get(stage) or sizes["labelled"]
                which = rows + " before the refit" * ("held_out" in step)
                found.append(Recorded(when, which, scores, int(n_rows), step.get("backtest")))
        return found[:2] if "ood_test" in step.get("scores", {}) else found[:1]
    return []


def recorded_in_words(recorded: Sequence[Recorded], key: str) -> str:
    if not recorded:
        return "The model holds no earlier score to compare with."
    scores = (f"{score(each.scores, key)} on {each.n_rows:,} {each.rows}" for each in recorded)
    said = f"{recorded[0].when.capitalize()} it scored {', and '.join(scores)}."
    if error := recorded[0].scores.get("rmse"):
        said += f" Its typical error was {amount(error)}."
    if backtest := recorded[0].backtest:
        mean, worst = (score({key: backtest[name]}, key) for name in ("mean", "worst"))
        folds = words.counted(len(backtest["folds"]), "fold")
        said += f" Over {folds}, the same method scored {mean} on average, and {worst} in the worst."
    return said


def evaluation_verdict(
    assessment: Assessment, steps: Sequence[history.Step], next_steps: NextSteps, is_seen: bool
) -> Verdict:
    table, key = assessment.table, assessment.target.headline
    own, *rivals = table[table["by"] == ""].to_dict("records")
    recorded, goal = recorded_scores(steps, key), history.threshold_goal(steps)
    of_model = [
        *_skill_faults(own, key, recorded[0] if recorded else None),
        *(_number_faults(assessment, own) if "rmse" in own else _level_faults(assessment)),
    ]
    of_threshold = list(_goal_faults(assessment, own, Goal(**goal))) if goal else []
    faults = of_model + of_threshold
    certain = [each.text for each in faults if each.is_certain]
    more = next_steps.evaluate("Label more rows, and ask again:")
    if reason := words.too_few(assessment):
        word, claims, advice = UNCLEAR, [reason], [more]
    elif certain:
        word, claims = BROKEN, certain
        is_models = any(each.is_certain for each in of_model)
        advice = (
            _remedies(next_steps, certain) if is_models or not goal else [_new_threshold(next_steps, goal)]
        )
    elif is_seen:
        word, claims = UNCLEAR, [words.SEEN]
        advice = [next_steps.evaluate("Ask again with rows that it has not seen:", OTHER_ROWS)]
    elif faults:
        word, claims, advice = UNCLEAR, [each.text for each in faults], [more]
    else:
        kept = (
            f"does about as well as {recorded[0].when}, or better" if recorded else "clearly beats guessing"
        )
        word, claims, advice = GOOD, [f"On these rows the model {kept}."], [next_steps.watch()]
    if missed := _missed_classes(assessment):
        claims.append(f"{'But it' if word == GOOD else 'It'} finds only {' and '.join(missed)}.")
        if word == GOOD and "recall" in own and not goal:
            advice.insert(0, _new_threshold(next_steps, {"recall": 0.8}))
    findings = {
        "Now": words.skill(assessment.target, own),
        "Before": recorded_in_words(recorded, key),
        "Decisions": words.decisions(assessment, own),
        "Groups": sentences(_weak_groups(assessment, own)),
        "Rivals": sentences(_standing_against(rival) for rival in rivals),
    }
    return Verdict(word, sentences(claims), findings, advice)


def _skill_faults(own: Row, key: str, then: Recorded | None) -> Iterator[Fault]:
    now, low, high = (own[f"{key}{end}"] for end in ("", "_low", "_high"))
    if high < GUESSING[key]:
        yield Fault(True, _WORSE_THAN_GUESSING)
        return
    if then:
        before = then.scores[key]
        tolerated = max(
            _LEAST_DROP, min(_OF_THE_LEAD * (before - GUESSING[key]), _OF_THE_REST * (1 - before))
        )
        # The earlier score is a sample too. Without its interval, that of these rows is scaled to its size.
        stored = then.scores.get(f"{key}_low")
        luck = (now - low) * np.sqrt(own["n_rows"] / then.n_rows) if stored is None else before - stored
        # R² also falls when the labels vary less, though the errors are as small as they were.
        error = then.scores.get("rmse")
        is_as_close = error and own["rmse_high"] <= error * (1 + _OF_THE_LEAD)
        has_grown = not error or own["rmse_low"] > error
        change = f"{then.when}: it scores {score(own, key)}, and scored {score(then.scores, key)}."
        if before - now - np.hypot(high - now, luck) > tolerated and has_grown and not is_as_close:
            yield Fault(True, f"The model is clearly worse than {change}")
            return
        if low < before - tolerated and low > GUESSING[key] and not is_as_close:
            yield Fault(False, f"These rows cannot rule out that the model is worse than {change}")
    if low <= GUESSING[key]:
        yield Fault(False, "These rows do not show that the model beats guessing.")


def _level_faults(assessment: Assessment) -> Iterator[Fault]:
    """The class whose mean probability is furthest from its share of the rows, if it is far."""
    target, rows = assessment.target, assessment.rows
    said = np.average(next(iter(assessment.answers.values())).expected, axis=0, weights=rows.weights)
    means = dict(enumerate(said)) if target.shape else {1: said, 0: 1 - said}
    faults = []
    for at, mean in means.items():
        share = np.average(rows.labels == at, weights=rows.weights)
        low, high = _share_range(assessment, rows.labels == at, int(np.prod(target.shape)))
        is_far = max(mean, share) > _FACTOR * min(mean, share)
        if is_far and not low <= mean <= high:
            is_certain = mean > _FACTOR * high or _FACTOR * mean < low
            label, side = words.label_of(target, at), "high" if mean > share else "low"
            text = (
                f"Its probabilities of {label} {'are far' if is_certain else 'seem'} too {side}: they "
                f"average {percent(float(mean))}, and {percent(share)} of the rows are {label}."
            )
            faults.append(Fault(bool(is_certain), text))
    yield from sorted(faults, key=lambda each: not each.is_certain)[:1]


def _share_range(assessment: Assessment, is_hit: np.ndarray, n_questions: int) -> tuple[float, float]:
    """Wilson's interval, which keeps a width without any hit; or wider, if weights or groups call for it."""
    weights = assessment.rows.row_weights
    share, n_rows = np.average(is_hit, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    if assessment.rows.groups is not None:
        (resampled,) = bootstrap_means(is_hit[None].astype(float), weights, assessment.plan)
        if variance := np.nanvar(resampled):
            n_rows = min(n_rows, share * (1 - share) / variance)
    pull = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / n_questions) ** 2 / n_rows
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)


def _number_faults(assessment: Assessment, own: Row) -> Iterator[Fault]:
    errors = next(iter(assessment.answers.values())).expected - assessment.rows.labels
    (resampled,) = bootstrap_means(errors[None], assessment.rows.weights, assessment.plan)
    bias, low, high = estimate(own["bias"], resampled)
    if abs(bias) > _BIAS * own["rmse"] and low * high > 0:
        is_certain = min(abs(low), abs(high)) > _BIAS * own["rmse"]
        side = f"{amount(abs(bias))} too {'high' if bias > 0 else 'low'}"
        yield Fault(is_certain, f"Its predictions {'are' if is_certain else 'seem'} {side} on average.")
    for line in next(iter(assessment.coverages.values()), [])[:1]:
        if is_clearly_short(line):
            is_certain = 1 - line["coverage_high"] > _MISSES * (1 - line["interval_level"])
            held = f"{percent(line['coverage'])} of the labels, not {100 * line['interval_level']:g}%"
            yield Fault(is_certain, f"Its ranges are too narrow: they hold {held}.")


def _goal_faults(assessment: Assessment, own: Row, goal: Goal) -> Iterator[Fault]:
    for name, sign in {"recall": 1, "precision": 1, "alert_rate": -1}.items():
        if (asked := getattr(goal, name)) is None:
            continue
        least, usual = (sign * (asked - own[name + end]) for end in ("_high" if sign > 0 else "_low", ""))
        if least > 0 and usual > _OFF_GOAL:
            aim = words.goal_in_words(goal, assessment.target)
            text = f"Its threshold misses the goal of {aim}: here that is {score(own, name)}."
            yield Fault(least > _OFF_GOAL, text)


def _missed_classes(assessment: Assessment) -> list[str]:
    tallies = sorted(words.tallies(assessment).values(), key=lambda each: -each.n_rows)
    return [str(each) for each in tallies if each.n_rows >= 10 and each.n_found < _FEW_FOUND * each.n_rows][
        :2
    ]


def _weak_groups(assessment: Assessment, own: Row) -> Iterator[str]:
    table = assessment.table
    for row in table[table["worst"] & (table["model"] == own["model"])].to_dict("records"):
        result = f"a typical error of {amount(row['rmse'])}" if "rmse" in row else score(row, "auc", True)
        yield f"It does worst where {row['by']} is {row['group']}, with {result}."


def _standing_against(rival: Row) -> str:
    if rival["difference_low"] > 0 or rival["difference_high"] < 0:
        return f"It scores clearly {'higher' if rival['difference'] > 0 else 'lower'} than {rival['model']}."
    return f"These rows cannot tell its score from that of {rival['model']}."


def _remedies(steps: NextSteps, faults: list[str]) -> list[Step]:
    check = [Step("Check that the labels and the columns mean what they did in training.")]
    if steps.is_ensemble:
        mend = Step("Correct the model with these rows:", steps.command("adapt", steps.file, "adapted"))
    else:
        mend = Step("A baseline cannot be adapted, so train a new model on recent rows:", steps.train())
    return [*check * (_WORSE_THAN_GUESSING in faults), mend]


def _new_threshold(steps: NextSteps, goal: Row) -> Step:
    name, value = next((name, value) for name, value in goal.items() if value is not None)
    command = steps.command("threshold", steps.file, "cut", f"--{name.replace('_', '-')}", f"{value:g}")
    return Step("Choose a threshold that suits these rows:", command)
