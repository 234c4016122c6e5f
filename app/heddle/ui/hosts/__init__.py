"""The dialog for the machines that are reached over SSH."""
