"""The Runner pane: set up a run, run it, and look at what came out."""
