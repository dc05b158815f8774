"""The flags that `run` and `screen` share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Study = Annotated[
    str | None,
    Argument(metavar="[STUDY]", help="A study file, or a packaged study's name. Flags override it."),
]
Data = Annotated[
    list[str] | None,
    Option(metavar="NAME|FILE|FOLDER", help="A task, a table or a TableShift export. Repeatable."),
]
Target = Annotated[str | None, Option(metavar="COL", help="The column to predict.")]
Positive = Annotated[str | None, Option(metavar="VALUE", help="The label that counts as positive.")]
Domain = Annotated[str | None, Option(metavar="COL", help="The column that defines the shift.")]
Ood = Annotated[
    list[str] | None,
    Option(metavar="VALUE", help="A shifted value of the domain, or a threshold such as '>=50'. Repeatable."),
]
OodData = Annotated[str | None, Option(metavar="FILE", help="Shifted rows, as a second labelled table.")]
Validation = Annotated[str | None, Option(metavar="FILE", help="Your own validation rows.")]
Unlabelled = Annotated[
    str | None, Option(metavar="FILE", help="Unlabelled rows of the deployment population.")
]
Group = Annotated[str | None, Option(metavar="COL", help="Rows that share this column stay in one split.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")]
PoolSize = Annotated[int | None, Option(metavar="N", help="Trees in the pool.")]
Seed = Annotated[list[int] | None, Option(metavar="S", help="Seeds the pool and the search. Repeatable.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Write the tables and the report here too.")]
Memory = Annotated[str | None, Option(metavar="SIZE", help="The memory budget of each job, such as 4GB.")]
Workers = Annotated[int, Option(metavar="N", min=1, help="Local processes to share the work.")]
Dask = Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check the study and list its cells, with what is done.")]
Fresh = Annotated[bool, Option("--fresh", help="Compute every cell again, in a new parent run.")]
