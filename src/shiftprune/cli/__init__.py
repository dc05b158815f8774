"""The `shiftprune` command. Each command imports what it needs when it runs, which keeps `--help` instant."""

from shiftprune.cli.app import main
