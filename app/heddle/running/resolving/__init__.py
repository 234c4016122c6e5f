"""From a run as it is written to a plan: its names, buffers, arguments and steps."""
