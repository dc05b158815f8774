"""The answer that a command opens with. The terminal, the page and the run all show these same words."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

GOOD, BROKEN, UNCLEAR = "Good", "Broken", "Unclear"
# Of a new model against an old one.
BETTER, WORSE = "Better", "Worse"
_STANDINGS = {GOOD: "good", BETTER: "good", BROKEN: "broken", WORSE: "broken", UNCLEAR: "unclear", "": ""}
_MARGIN = 18


class Step(NamedTuple):
    """What to do next. `command` is quoted for a shell."""

    advice: str
    command: str = ""


@dataclass(frozen=True)
class Verdict:
    """A block of a page.

    Attributes:
        word: One of the five above, or empty where nothing is judged.
        findings: Sentences by their heading. Empty ones are not shown.
        sources: The same for what it is about: the exact model, and the rows.
        details: What the terminal prints below it, for specialists. Programs may read these lines.
    """

    word: str
    claim: str
    findings: Mapping[str, str]
    steps: Sequence[Step] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    details: Sequence[str] = ()

    @property
    def standing(self) -> str:
        return _STANDINGS[self.word]

    @property
    def headline(self) -> str:
        return f"{self.word}. {self.claim}" if self.word else self.claim

    @property
    def entries(self) -> list[tuple[str, str, str]]:
        """All below the headline: a heading, a text, and any command."""
        steps = [("Then" if at else "Next", *step) for at, step in enumerate(self.steps)]
        found, sources = (
            [(heading, text, "") for heading, text in each.items() if text]
            for each in (self.findings, self.sources)
        )
        return [*found, *steps, *sources]

    def lines(self, width: int | None = None) -> Iterator[str]:
        """As plain text. Sentences are wrapped at any `width`, and commands never."""
        yield from _wrapped("", self.headline, width)
        for heading, text, command in self.entries:
            for at, line in enumerate(text.split("\n")):
                yield from _wrapped(("" if at else f"  {heading}:").ljust(_MARGIN), line, width)
            if command:
                yield f"{'':{_MARGIN}}  {command}"


def _wrapped(start: str, text: str, width: int | None) -> list[str]:
    if width is None:
        return [start + text]
    wrapper = textwrap.TextWrapper(width, start, " " * len(start))
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.wrap(text)
