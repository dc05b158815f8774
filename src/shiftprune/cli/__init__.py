"""The `shiftprune` command. Each command imports what it needs when it runs, which keeps `--help` instant."""

from shiftprune.runtime.imports import naming_missing_packages

with naming_missing_packages():
    from shiftprune.cli.app import main
