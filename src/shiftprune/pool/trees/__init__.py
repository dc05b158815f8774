"""Members that are plain trees: growing, packing and walking them."""

from shiftprune.pool.trees.packed import NODE, Trees
