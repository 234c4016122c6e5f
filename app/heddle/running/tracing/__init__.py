"""Watching an unmodified executable: its kernels, transfers and allocations."""
