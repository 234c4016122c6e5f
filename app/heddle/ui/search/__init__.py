"""The Search pane: find and replace across the project."""
