"""Pictures, CSV files and the HTML page, all made from `Findings`."""

from typing import TYPE_CHECKING

from shiftprune.runtime.imports import on_first_use

if TYPE_CHECKING:
    from shiftprune.report.experiment_page.page import EXPORTS, write_report
    from shiftprune.report.experiment_page.pictures import fitness_picture, pareto_picture, pr_picture
    from shiftprune.report.experiment_page.screening_pictures import screening_pictures
    from shiftprune.report.experiment_page.screening_section import by_truth
    from shiftprune.report.experiment_page.summary_section import verdict_on, warnings_on_results
    from shiftprune.report.parts.headlines import Headline, by_headline, headline_of
    from shiftprune.report.parts.rendering import render
    from shiftprune.report.parts.spreadsheet import write_csv
    from shiftprune.report.results.backtest import backtests_in
    from shiftprune.report.results.cautions import cautions
    from shiftprune.report.results.comparison import comparison_table
    from shiftprune.report.results.findings import (
        RESULT_COLUMNS,
        WARNED,
        Decision,
        Findings,
        Folds,
        results_table,
    )
    from shiftprune.report.results.statistics import FROZEN, OURS, differences
else:
    __getattr__ = on_first_use(__name__)
