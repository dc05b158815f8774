"""Pictures, CSV files and the HTML page, all made from `Findings`."""

from typing import TYPE_CHECKING

from shiftprune.runtime.imports import on_first_use

if TYPE_CHECKING:
    from shiftprune.report.experiment_page.interval_section import interval_cautions
    from shiftprune.report.experiment_page.page import EXPORTS, by_truth, write_report
    from shiftprune.report.experiment_page.pictures import fitness_picture, pareto_picture, pr_picture
    from shiftprune.report.experiment_page.screening_pictures import screening_pictures
    from shiftprune.report.experiment_page.screening_section import next_command
    from shiftprune.report.parts.headlines import Headline, by_headline, headline_of
    from shiftprune.report.parts.rendering import render
    from shiftprune.report.parts.spreadsheet import write_csv
    from shiftprune.report.results.backtest import backtests_in
    from shiftprune.report.results.cautions import cautions
    from shiftprune.report.results.comparison import comparison_table
    from shiftprune.report.results.findings import RESULT_COLUMNS, Decision, Findings, Folds, results_table
    from shiftprune.report.results.statistics import FROZEN, OURS, differences
else:
    __getattr__ = on_first_use(__name__)
