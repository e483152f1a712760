"""Start the virtual rig with `python -m sim.rig`."""

from sim.rig.cli import main

main()
