"""Run the `controller` command as `python -m controller`."""

from controller.cli import main

if __name__ == "__main__":
    main()
