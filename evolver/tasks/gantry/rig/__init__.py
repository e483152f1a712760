"""Making sense of what a real or virtual gantry did, from its telemetry."""
