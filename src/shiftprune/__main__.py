"""`python -m shiftprune`."""

from shiftprune.cli import main

if __name__ == "__main__":
    main()
