"""The limits that the commands and the API share. It imports nothing heavy."""

MAX_TRIALS = 10**9
MAX_WORKERS = 1024
MAX_REPEATS = 10_000
MAX_SEED = 2**63 - 1
