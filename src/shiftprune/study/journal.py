"""An Optuna journal file that survives a killed process and a full disk."""

import os
from pathlib import Path

from filelock import FileLock
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend


def open_journal(path: Path) -> JournalStorage:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Optuna's own lock is a file that outlives a killed process; the system frees this one.
    lock = FileLock(f"{path}.flock")
    with lock:
        if path.exists():
            # A cut-off last line would otherwise merge with the next entry and spoil the whole journal.
            content = path.read_bytes()
            if content.startswith(b'{"op_code"') and not content.endswith(b"\n"):
                os.truncate(path, content.rfind(b"\n") + 1)
        return JournalStorage(JournalFileBackend(str(path), lock_obj=lock))  # type: ignore[arg-type]
