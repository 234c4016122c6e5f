"""Heddle: an IDE for code that runs on a host and on devices."""

__version__ = "0.1.0"
