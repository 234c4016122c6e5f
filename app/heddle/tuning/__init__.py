"""Search spaces, strategies, measuring variants, and the tuning database."""
