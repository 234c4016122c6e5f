"""Work on another machine, which makes the same calls on a copy of the project."""
