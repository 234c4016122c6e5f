"""Backends, and the worker processes that hold their drivers."""
