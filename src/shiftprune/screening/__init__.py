"""Rank proxies against true performance on shifted rows, and fit ridge pairs of them."""

from shiftprune.screening.candidates import check_screenable
from shiftprune.screening.criteria import CRITERIA, check_criterion
from shiftprune.screening.diagnostics import Diagnostics
from shiftprune.screening.results import Screening
from shiftprune.screening.running import join_screening, screen, screen_part
