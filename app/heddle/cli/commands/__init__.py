"""A module per command, with `configure` for its arguments and `execute`, which returns a Report."""
