"""The Includes pane."""
