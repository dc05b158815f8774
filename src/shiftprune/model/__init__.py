"""The model: hold it, predict with it, save and load it."""

from shiftprune.model.model import Model, load_model
