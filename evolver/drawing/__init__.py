"""The parts that reports and the monitor are made of, for any task."""
