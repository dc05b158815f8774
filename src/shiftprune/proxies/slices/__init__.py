"""Groups of rows within a view. Importing a module below adds its slices to `SLICES`."""

from shiftprune.proxies.slices import outliers, partitions
from shiftprune.proxies.slices.slice import SLICES, Slice, SliceInputs, register_slice
