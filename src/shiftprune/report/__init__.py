"""Pictures, CSV files and the HTML page, all made from `Findings`."""

from shiftprune.report.findings import RESULT_COLUMNS, Findings
from shiftprune.report.spreadsheet import write_csv

__all__ = ["RESULT_COLUMNS", "Findings", "write_csv"]
