"""What every other part stands on: errors, progress, safe writes, threads, memory and folders."""
