"""The device images inside executables, objects, libraries and archives. Nothing in them is run."""

from heddle.analysis.binaries.inspection import Image, Inspection, extract_images, inspect_binary

__all__ = ["Image", "Inspection", "extract_images", "inspect_binary"]
