from sim.rig.cli import main

main()
