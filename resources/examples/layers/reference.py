import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def pooled(image, weight, bias, size, filters):
    padded = np.pad(image[0].astype(np.float64), ((1, 1), (1, 1), (0, 0)))
    windows = sliding_window_view(padded, (3, 3), axis=(0, 1))
    active = (np.einsum("yxcij,fijc->yxf", windows, weight) + bias).clip(0, 6)
    return active.reshape(1, size // 2, 2, size // 2, 2, filters).max(axis=(2, 4))
