"""Keeping an open document and its file in step, and unsaved text safe from a crash."""
