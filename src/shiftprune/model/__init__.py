"""The pruned ensemble: build, calibrate, save, load and predict."""

from shiftprune.model.building import build_model
from shiftprune.model.model import Model, load_model

__all__ = ["Model", "build_model", "load_model"]
