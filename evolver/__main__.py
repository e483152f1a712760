"""Run the `evolver` command as `python -m evolver`."""

from evolver.cli import main

if __name__ == "__main__":
    main()
