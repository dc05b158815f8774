"""`Encoder`: from raw columns to features."""

from shiftprune.encoding.column import Column
from shiftprune.encoding.encoder import Encoder
