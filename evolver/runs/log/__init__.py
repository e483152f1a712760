"""A run's CSV file, which users may edit."""
