"""A trace as lanes of events in time."""
