"""The manual in docs/, read in a window of its own."""
