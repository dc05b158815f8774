"""What a new model would change: the verdicts of `adapt`, `threshold` and `register --if-better`.

Each takes an assessment of two models, the new one first.
"""

from dataclasses import replace

import numpy as np

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.changes import percent
from shiftprune.evaluation.thresholds import Goal
from shiftprune.model.predictor import Predictor
from shiftprune.report.model_pages.verdicts import words
from shiftprune.report.model_pages.verdicts.health import recorded_in_words, recorded_scores
from shiftprune.report.model_pages.verdicts.next_steps import LABELLED_ROWS, OTHER_ROWS, NextSteps
from shiftprune.report.model_pages.verdicts.words import GUESSING, Tally, amount, counted, score, sentences
from shiftprune.report.parts.verdict import BETTER, BROKEN, GOOD, UNCLEAR, WORSE, Step, Verdict
from shiftprune.targets.metrics.bootstrap import Estimate, bootstrap_means, estimate

# Finding this much less of a class, as a share of what was found, outweighs any praise.
_FEWER_FOUND = 0.2
# A threshold is unclear if its rate on new rows may be this far from that on the given ones.
_LOOSE = 0.1
_RATES = {
    "recall": "find {} of the rows that are {label}",
    "precision": "be right about {} of the rows that it flags",
    "alert_rate": "flag {} of the rows",
}


def adaptation_verdict(
    assessment: Assessment,
    loss_change: Estimate,
    models: tuple[Predictor, Predictor],
    steps: NextSteps,
    is_seen: bool,
) -> Verdict:
    """`models` are the original and the adapted one."""
    (new, old), key = assessment.table.to_dict("records"), assessment.target.headline
    answers = "predictions" if "rmse" in new else "probabilities"
    gain = f"Adapting makes the {answers} clearly more accurate"
    more = Step(
        "Label more rows, and adapt the original to them all:",
        steps.command("adapt", LABELLED_ROWS, "adapted"),
    )
    promote = Step(
        "Put it to use if it also wins on labelled rows that neither has seen:", steps.register(OTHER_ROWS)
    )
    if reason := words.too_few(assessment):
        word, claim, advice = UNCLEAR, reason, [more]
    elif is_seen:
        word, claim = UNCLEAR, words.SEEN
        advice = [Step("Adapt to rows that it has not seen:", steps.command("adapt", OTHER_ROWS, "adapted"))]
    elif loss_change.low > 0:
        word, claim = WORSE, f"Adapting makes the {answers} clearly less accurate. Keep the original."
        advice = [steps.evaluate("See whether the original is still good:", steps.file)]
    elif not loss_change.high < 0:
        word, claim, advice = (
            UNCLEAR,
            "These rows show no clear gain from adapting. Keep the original.",
            [more],
        )
    elif not new[f"{key}_low"] > GUESSING[key]:
        word, claim, advice = UNCLEAR, f"{gain}, but the result does not clearly beat guessing.", [more]
    elif old["difference_high"] < 0:
        word, claim, advice = UNCLEAR, f"{gain}, but the model scores lower.", [promote]
    else:
        word, claim, advice = BETTER, f"{gain}.", [promote]
    before, after = (words.threshold_of(each.target) for each in models)
    moved = (
        f"The threshold stays at {after}."
        if before == after
        else f"The threshold moves from {before} to {after}."
    )
    findings = {
        "Now": _scores(assessment, "Adapted, it", "the original"),
        "Before": recorded_in_words(recorded_scores(models[0]._history, key), key),
        "Decisions": sentences(_changes(assessment, "the original"), moved * ("recall" in new)),
    }
    verdict = Verdict(word, claim, findings, advice)
    return _with_losses(verdict, assessment, "the original", steps, steps.made, advice == [promote])


def promotion_verdict(assessment: Assessment, holder: str, lead: int, steps: NextSteps) -> Verdict:
    """`lead` is 1 for a clear gain over the `holder` of the alias, -1 for a clear loss, and else 0."""
    own, *others = assessment.table.to_dict("records")
    target, key = assessment.target, assessment.target.headline
    if not others:
        claim = f"The new model becomes {steps.alias}, since no model holds that alias yet."
        findings = {"Now": words.skill(target, own), "Decisions": words.decisions(assessment, own)}
        if own[f"{key}_high"] < GUESSING[key]:
            return Verdict(BROKEN, f"{claim} But it does worse than guessing on these rows.", findings)
        return Verdict(
            "", claim, findings, [steps.evaluate("See whether it is as good as at training:", steps.file)]
        )
    stays = f"so {holder} stays {steps.alias}."
    check = steps.evaluate(f"See whether {holder} is still good:", steps.file)
    word, claim, advice = {
        1: (
            BETTER,
            f"The new model is clearly better than {holder}, and becomes {steps.alias}.",
            steps.watch(),
        ),
        0: (UNCLEAR, f"These rows do not show that the new model is better, {stays}", check),
        -1: (WORSE, f"The new model is clearly worse, {stays}", check),
    }[lead]
    if lead > 0 and not own[f"{key}_low"] > GUESSING[key]:
        word, claim = UNCLEAR, f"{claim} But it does not clearly beat guessing."
    findings = {
        "Now": _scores(assessment, "The new model", holder),
        "Decisions": _changes(assessment, holder),
    }
    verdict = Verdict(word, claim, findings, [advice])
    return _with_losses(verdict, assessment, holder, steps, steps.model, lead > 0)


def threshold_verdict(
    assessment: Assessment, model: Predictor, chosen: float, goal: Goal, steps: NextSteps, is_seen: bool
) -> Verdict:
    new, target = assessment.table.to_dict("records")[0], model.target
    rate = next((name for name in _RATES if getattr(goal, name) is not None), "recall")
    low, high = new[f"{rate}_low"], new[f"{rate}_high"]
    expected = _RATES[rate].format(f"{percent(low)} to {percent(high)}", label=words.label_of(target))
    met = (
        f"On these rows a threshold of {chosen:.4g}, in place of {words.threshold_of(target)}, meets the "
        f"goal of {words.goal_in_words(goal, target)}."
    )
    register = Step("Only the copy has the new threshold. To put it to use, register it:", steps.register())
    check = steps.evaluate("Check the copy on other labelled rows:", OTHER_ROWS, steps.made)
    word, doubt, advice = UNCLEAR, "", [check, register]
    if reason := words.too_few(assessment) or words.SEEN * is_seen:
        doubt = reason
    elif new["auc_high"] < GUESSING["auc"]:
        word, doubt = BROKEN, "The model does worse than guessing, which no threshold can mend."
        advice = [steps.evaluate("See what is wrong:", steps.file)]
    elif not new["auc_low"] > GUESSING["auc"]:
        doubt = "These rows do not show that the model beats guessing."
    elif not (high - low) / 2 <= _LOOSE:
        doubt = "These rows are too few to say what the threshold will do on others."
    else:
        word, advice = GOOD, [register]
    findings = {
        "Now": words.skill(target, new),
        "Before": recorded_in_words(recorded_scores(model._history, "auc"), "auc"),
        "Decisions": _changes(assessment, "the old threshold"),
        "On new rows": f"If they are like these, expect it to {expected}." * bool(high >= low),
    }
    return Verdict(word, sentences(doubt, met), findings, advice)


def _scores(assessment: Assessment, subject: str, old_name: str) -> str:
    (new, old), key = assessment.table.to_dict("records"), assessment.target.headline
    if np.isnan(new[key]):
        return words.skill(assessment.target, new)
    both = f"{subject} scores {score(new, key, with_range=True)}, and {old_name} scores {score(old, key)}."
    if "mean_probability" not in new:
        return sentences(both, words.scale(assessment.target))
    label = words.label_of(assessment.target)
    level = (
        f"Its probabilities average {percent(new['mean_probability'])}, in place of "
        f"{percent(old['mean_probability'])}, and {percent(new['positive_rate'])} of the rows are {label}."
    )
    return sentences(both, words.scale(assessment.target), level)


def _changes(assessment: Assessment, old_name: str) -> str:
    (new, old), (now, before) = assessment.table.to_dict("records"), assessment.answers.values()
    if now.predicted is None:
        moved = np.average(np.abs(now.expected - before.expected), weights=assessment.rows.weights)
        held = [percent(each["coverage"]) for each in (old, new) if not np.isnan(each["coverage"])]
        return sentences(
            f"A prediction moves by {amount(moved)} on average, and the typical error goes from "
            f"{amount(old['rmse'])} to {amount(new['rmse'])}.",
            f"The ranges hold {held[-1]} of the labels, in place of {held[0]}." if len(held) > 1 else "",
        )
    n_changed = np.count_nonzero(now.predicted != before.predicted)
    changed = f"The prediction changes for {n_changed:,} of the {len(assessment.rows):,} rows."
    if assessment.target.shape:
        right, was_right = percent(new["accuracy"]), percent(old["accuracy"])
        return f"{changed} It is right for {right} of all rows, and {old_name} for {was_right}."
    ours, theirs = (words.tallies(assessment, position)[1] for position in (0, 1))
    return (
        f"{changed} It finds {ours}, with {counted(ours.n_false_alarms, 'false alarm')}; {old_name} finds "
        f"{theirs.n_found:,}, with {theirs.n_false_alarms:,}."
    )


def _lost_classes(assessment: Assessment) -> list[tuple[Tally, Tally]]:
    """The new and the old tally of each class of which clearly fewer rows, and far fewer, are found."""
    (now, before), labels, lost = assessment.answers.values(), assessment.rows.labels, []
    earlier = words.tallies(assessment, 1)
    for at, ours in words.tallies(assessment).items():
        if ours.n_found < (1 - _FEWER_FOUND) * earlier[at].n_found:
            gains = (labels == at) * (1.0 * (now.predicted == at) - (before.predicted == at))
            (resampled,) = bootstrap_means(gains[None], assessment.rows.weights, assessment.plan)
            if estimate(0, resampled).high < 0:
                lost.append((ours, earlier[at]))
    return sorted(lost, key=lambda pair: pair[0].n_found - pair[1].n_found)


def _with_losses(
    verdict: Verdict, assessment: Assessment, old_name: str, steps: NextSteps, model: str, is_wanted: bool
) -> Verdict:
    """Better probabilities can mean fewer cases found. Which counts for more, only the user knows."""
    if not (lost := _lost_classes(assessment)):
        return verdict
    ours, theirs = lost[0]
    start = "But it" if verdict.word == BETTER else "It"
    claim = f"{verdict.claim} {start} finds only {ours}, where {old_name} finds {theirs.n_found:,}."
    advice = list(verdict.steps)
    if is_wanted and not assessment.target.shape:
        recall = f"{max(theirs.n_found / theirs.n_rows, 0.01):.2f}"
        command = steps.command("threshold", OTHER_ROWS, "cut", "--recall", recall, model=model)
        advice = [Step("To find as many as before, give it a threshold, from other labelled rows:", command)]
    return replace(
        verdict, word=UNCLEAR if verdict.word == BETTER else verdict.word, claim=claim, steps=advice
    )
