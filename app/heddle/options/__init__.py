"""The option hierarchy: load, validate, parse and render."""
