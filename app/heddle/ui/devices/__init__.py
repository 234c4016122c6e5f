"""The Devices pane."""
