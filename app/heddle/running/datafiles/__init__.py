"""Buffers' contents in .npy, CSV, raw and image files."""

from heddle.running.datafiles.files import file_shape, read_array, write_array

__all__ = ["file_shape", "read_array", "write_array"]
