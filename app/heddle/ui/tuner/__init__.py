"""The Tuner pane."""
