"""The arithmetic that metrics share: row sums, totals by group, and sorts. All of it works on batches."""
