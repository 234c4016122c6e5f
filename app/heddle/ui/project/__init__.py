"""The Project pane: targets, runs and files."""
