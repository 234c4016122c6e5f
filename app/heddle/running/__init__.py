"""Arguments, buffers, steps, and checking results."""
