"""What every other room uses: faults, findings, the clock, the terminal and network addresses."""
