"""The Data maps pane, and its notes in the editor."""
