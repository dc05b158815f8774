"""A model as an ONNX graph or a SQL query, from raw columns to the calibrated answer."""

from shiftprune.exporting.writing import export
