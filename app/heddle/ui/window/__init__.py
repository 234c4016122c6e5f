"""The main window: its commands, its panes and the glue between them."""
