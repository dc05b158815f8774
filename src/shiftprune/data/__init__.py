"""Reading tables, encoding their columns and cutting their rows into splits; the named tasks."""

from shiftprune.data.column import Column
from shiftprune.data.encoder import Encoder
from shiftprune.data.loading import TASK_NAMES, load_task
from shiftprune.data.reading import read_batches, read_table
from shiftprune.data.splitting import SPLITS
from shiftprune.data.task import Split, Task

__all__ = [
    "SPLITS",
    "TASK_NAMES",
    "Column",
    "Encoder",
    "Split",
    "Task",
    "load_task",
    "read_batches",
    "read_table",
]
