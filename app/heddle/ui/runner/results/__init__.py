"""What came out of a run: its summary, its buffers and what it printed."""
