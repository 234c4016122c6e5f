"""Which file includes which, as a preprocessor sees it."""
