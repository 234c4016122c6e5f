"""The pane that shows a build's intermediates beside their sources."""
