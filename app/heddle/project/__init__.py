"""The project file, its expressions and importers."""
