"""Dialogs that create and edit the parts of a project."""
