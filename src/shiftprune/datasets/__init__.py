"""The named tasks, their downloads, and TableShift."""

from shiftprune.datasets.loading import TASK_NAMES, load_task
