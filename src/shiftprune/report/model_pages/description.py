"""The page of `describe`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from shiftprune.encoding import Column
from shiftprune.evaluation.changes import percent, spell
from shiftprune.evaluation.importance import Effects
from shiftprune.evaluation.thresholds import Goal
from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.model.history import Step, threshold_goal
from shiftprune.model.model import has_rules
from shiftprune.report.model_pages import lineage
from shiftprune.report.model_pages.checks import Check, check_blocks, latest_in_words
from shiftprune.report.model_pages.effects import effect_blocks, importance_blocks
from shiftprune.report.model_pages.rules import Printout, rule_section
from shiftprune.report.model_pages.verdicts import words
from shiftprune.report.model_pages.verdicts.effects import directions, reliance
from shiftprune.report.model_pages.verdicts.health import recorded_in_words, recorded_scores
from shiftprune.report.model_pages.verdicts.next_steps import LABELLED_ROWS, NextSteps
from shiftprune.report.model_pages.verdicts.words import counted, sentences
from shiftprune.report.parts.blocks import Block, Facts, Items, Table
from shiftprune.report.parts.verdict import Verdict
from shiftprune.tables.values import listed

_NO_RECORD = "The model holds no record of its training, as those of releases 0.1.0 and 0.2.0 do not."


@dataclass(frozen=True)
class Description:
    """`purpose` is the user's own text. There are no `checks` for a model that no store holds."""

    model: Model | Learner
    run_id: str = ""
    purpose: str = ""
    checks: Sequence[Check] | None = None

    def verdict(self, steps: NextSteps, sources: Mapping[str, str]) -> Verdict:
        target = self.model.target
        recorded = recorded_scores(self.model._history, target.headline)
        scale = words.scale(target) * bool(recorded)
        findings = {
            "Scores": sentences(
                recorded_in_words(recorded, target.headline) if recorded else "It holds none.", scale
            ),
            "Relies on": reliance(self._effects) if self._effects else "",
            "Decisions": self._threshold(),
            "In use": "" if self.checks is None else latest_in_words(self.checks),
        }
        advice = steps.evaluate("To learn whether it is still good, score it on recent labelled rows:")
        if [each.standing for each in self.checks or () if each.command == "evaluate"][-1:] == ["broken"]:
            command = steps.command("adapt", LABELLED_ROWS, "adapted")
            advice = advice._replace(advice="Correct it with recent labelled rows:", command=command)
        return Verdict("", self._task(), findings, [advice], sources)

    def sections(self) -> dict[str, list[Block]]:
        steps, key = self.model._history, self.model.target.headline
        recorded = next((each.scores[key] for each in recorded_scores(steps, key)), None)
        sections = {
            "Purpose and label": self._purpose(),
            "Data and period": [
                *(lineage.data_blocks(self._training) if self._training else [_NO_RECORD]),
                self._columns(),
            ],
            "How it was validated": lineage.validation_blocks(steps)
            if any("scores" in step for step in steps)
            else [_NO_RECORD],
            "By fold": lineage.fold_blocks(steps),
            "By group": lineage.group_blocks(steps),
            "Effects": self._effect_blocks(),
            "Rules and constraints": self._rule_blocks(),
            "Threshold and intervals": self._decision_blocks(),
            "Limits": [Items("Before you rely on it:", list(self._limits()))],
            "History": self._history_blocks(),
            "In use": [] if self.checks is None else check_blocks(self.checks, key, recorded),
        }
        found = {heading: list(blocks) for heading, blocks in sections.items()}
        return {heading: blocks for heading, blocks in found.items() if blocks}

    @property
    def _training(self) -> Step | None:
        return next((step for step in self.model._history if step["action"] == "train"), None)

    @cached_property
    def _effects(self) -> Effects | None:
        return Effects.usual(self.model) if isinstance(self.model, Model) else None

    def _task(self) -> str:
        target, n_columns = self.model.target, len(self.model.encoder.columns)
        label = repr(target.column.name) if target.column else "its label"
        if target.has_interval:
            what = f"the number {label}"
        elif target.shape:
            what = f"which of {len(target.classes)} classes {label} is"
        else:
            what = f"whether {label} is {words.label_of(target)}"
        return f"This model predicts {what}, from {counted(n_columns, 'column')}."

    def _purpose(self) -> Iterator[Block]:
        model, column = self.model, self.model.target.column
        if isinstance(model, Learner):
            kind = f"A baseline: {model.library.name}, with {counted(model.n_trees, 'tree')}"
        elif has_rules(model):
            kind = f"{counted(len(model.rules()), 'rule')}, and a curve for each column"
        else:
            parts = [f"{counted(model.size, 'member')} with {counted(model.n_nodes, 'node')}"] * bool(
                model.size
            )
            kind = ", and ".join(parts + ["an effect for each column"] * bool(model._linear))
        facts = {
            "Purpose": self.purpose
            or "Not stated. The description of the registered model in MLflow goes here.",
            "Label": column.name if column else "Not recorded",
            "Classes": listed(model.target.classes, 50),
            "Counted as positive": listed(column.positive) if column else "",
            "Weight": column and column.weight,
            "Group": column and column.group,
            "Time": column and column.time,
            "Exposure": model.encoder.exposure and model.encoder.exposure.name,
            "Made of": kind[:1].upper() + kind[1:],
        }
        yield Facts([(name, str(text)) for name, text in facts.items() if text])

    def _columns(self) -> Table:
        columns, background = self.model.encoder.columns, getattr(self.model, "_background", None)
        rows = []
        for at, column in enumerate(columns):
            ends = background.columns[at].histogram.marks if background else []
            missing = percent(1 - column.summary.filled_share) if column.summary else ""
            rows.append([column.name, column.kind, _values(column, ends), missing])
        is_adapted = any(step["action"] == "adapt" for step in self.model._history)
        caption = "The columns" + ", with the ranges of the rows that it was adapted to" * (
            is_adapted and bool(background)
        )
        return Table(caption, ["Column", "Kind", "Values", "Missing in training"], rows, n_names=3)

    def _effect_blocks(self) -> Iterator[Block]:
        if not (self._effects and isinstance(self.model, Model)):
            yield (
                "Effects cannot be worked out from this model alone. For a model of release 0.1.0, run "
                "shiftprune explain with --reference. Models of other libraries have explainers of their own."
            )
            return
        yield (
            "The model holds no rows, so these effects are for made-up ones. Each column is spread as in "
            "training, independently of the others. shiftprune explain gives the effects for real rows."
        )
        yield Items("For an otherwise average row:", list(directions(self._effects, self.model)))
        yield from importance_blocks(self._effects)
        yield from effect_blocks(self._effects)

    def _rule_blocks(self) -> Iterator[Block]:
        if not (isinstance(self.model, Model) and has_rules(self.model)):
            yield "It is not a list of rules, and no column is held to one direction."
            return
        # A reviewer reads the whole model, on paper too.
        for block in rule_section(Printout.of(self.model)):
            yield replace(block, folded=False) if isinstance(block, Table) else block

    def _threshold(self) -> str:
        target = self.model.target
        if target.has_interval:
            level = self.model.interval.level if self.model.interval else 0.9
            return f"Each prediction comes with a range that should hold {100 * level:g}% of the labels."
        if target.shape:
            return "It predicts the likeliest class."
        flags = (
            f"It flags a row as {words.label_of(target)} from a probability of {words.threshold_of(target)}"
        )
        if goal := threshold_goal(self.model._history):
            return f"{flags}, chosen for {words.goal_in_words(Goal(**goal), target)}."
        return f"{flags}{', the default' * (getattr(target, 'threshold', None) is None)}."

    def _decision_blocks(self) -> Iterator[Block]:
        yield self._threshold()
        changes = [step for step in self.model._history if step["action"] in ("threshold", "adapt")]
        if changes and (rates := changes[-1].get("scores", {}).get("fitted")):
            shown = (f"{name.replace('_', ' ')} {percent(value)}" for name, value in rates.items())
            yield f"On the rows that chose it: {', '.join(shown)}."
        if self.model.interval:
            yield sentences(self.model.interval.sentences())
        elif margin := getattr(self.model.target, "margin", None):
            yield f"It reaches {words.amount(margin)} to each side, and promises nothing under a shift."

    def _limits(self) -> Iterator[str]:
        steps, key = self.model._history, self.model.target.headline
        recorded = recorded_scores(steps, key)
        stages = {stage: own for step in steps for stage, own in step.get("scores", {}).items()}
        if not recorded:
            yield "It holds no score on rows that it has not seen."
        elif not stages.keys() & {"id_test", "ood_test", "cross_validated"}:
            yield "Its only score is from the rows that calibrated it, so expect a lower one."
        if recorded and "ood_test" not in stages:
            yield "It was not tested on a later period or another site."
        for each in recorded[:1]:
            if (low := each.scores.get(f"{key}_low")) is not None and low <= words.GUESSING[key]:
                yield f"On the {each.rows}, it did not clearly beat guessing."
        if any("held_out" in step for step in steps):
            yield "It was refitted on all rows, so its scores are those of the same method, not its own."
        if any(step["action"] == "adapt" for step in steps):
            yield "It was adapted to one population, and may be worse than the original on others."
        yield "Its scores hold for rows like the scored ones. A new kind of shift can break it unnoticed."
        yield "Its effects show what it has learnt, and not what causes the outcome."
        yield "Equal treatment of groups was not a goal of its training."

    def _history_blocks(self) -> Iterator[Block]:
        if not self._training:
            yield _NO_RECORD
        if steps := self.model._history:
            yield lineage.history_table(steps)
        if self.run_id:
            yield f"The MLflow run {self.run_id} saved this model."


def _values(column: Column, ends: Sequence[float]) -> str:
    if column.kind == "category":
        return listed([level for level in column.levels if level], 6) + ", and rarer ones" * column.has_other
    return " to ".join(dict.fromkeys(spell(column, end) for end in (ends[0], ends[-1]))) if len(ends) else ""
