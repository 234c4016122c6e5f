"""The include graph of a project or of a plain folder."""
