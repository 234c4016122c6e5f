"""The pane that draws the build as it runs."""
