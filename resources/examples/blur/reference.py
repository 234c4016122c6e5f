import numpy as np


def blur(picture, RADIUS):
    """Each parameter receives the buffer, value or define of its name."""
    side = 2 * RADIUS + 1
    padded = np.pad(picture, ((RADIUS, RADIUS), (RADIUS, RADIUS), (0, 0)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(0, 1))
    return windows.mean(axis=(-2, -1), dtype=np.float64)
