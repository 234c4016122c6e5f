"""Statistics, saved sessions, their comparison, and a device's limits."""
