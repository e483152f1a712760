"""The tasks. Outside this package, only `evolver.catalogue` imports one."""
