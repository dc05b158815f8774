"""`--help` in sections, so that the common path comes first."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

_COMMANDS = {
    "Train and ship": "run register predict export",
    "A model in use": "evaluate threshold explain monitor adapt describe",
    "Research": "screen proxies report cache",
}
_FLAGS = {
    "The common path": "study data target time domain ood ood_data out",
    "The table": "task loss exposure positive weight group drop categorical validation unlabelled split_seed",
    "What is compared": "baselines tuning_trials seed by backtest adapt ensembles truth",
    "The model": "refit rules increasing decreasing interval size pool_size distill teacher proxy "
    "generations search against",
    "Running": "workers dask memory storage plugin dry_run fresh",
}


class CommandsInSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        records = {
            name: (name, each.get_short_help_str(formatter.width)) for name, each in self.commands.items()
        }
        _write(formatter, _COMMANDS, records)


class FlagsInSections(TyperCommand):
    """For the commands with dozens of flags."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, _FLAGS, {each.name: each.get_help_record(ctx) for each in self.get_params(ctx)})


def _write(formatter: Any, sections: Mapping[str, str], records: dict[Any, Any]) -> None:
    listed = {title: [records.pop(name, None) for name in names.split()] for title, names in sections.items()}
    for title, lines in (listed | {"Others": list(records.values())}).items():
        if any(lines):
            with formatter.section(title):
                formatter.write_dl(list(filter(None, lines)))
