"""Conformal prediction intervals. Training rows give them a shape, and rows that fitted nothing a size."""

from shiftprune.finishing.intervals.conformal import check_level, renewed_interval, with_interval
