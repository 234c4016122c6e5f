"""Work on a remote device: an agent on its host makes the same calls on a copy of the project."""
