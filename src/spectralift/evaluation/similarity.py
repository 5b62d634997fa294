"""The structural similarity of Wang, Bovik, Sheikh and Simoncelli (2004)."""

from functools import cache

import numpy as np

from spectralift.arrays import Array, Mask, Spectra, spans

RADIUS, _SIGMA = 5, 1.5  # of their 11 × 11 Gaussian window
_LINES_A_PASS = 16


def similarity(x: Spectra, y: Spectra, hidden: Mask, radius: int) -> Array:
    """SSIM, for each band, of each window that lies wholly inside the image and holds no hidden pixel."""
    if min(hidden.shape) <= 2 * radius:
        return np.empty(0, np.float32)
    mean_x, mean_y = _window_means(x, radius), _window_means(y, radius)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    c1, c2 = 0.01**2, 0.03**2
    values = (2 * product + c1) * (2 * (_window_means(x * y, radius) - product) + c2)
    values /= (squares + c1) * (_window_means(x * x + y * y, radius) - squares + c2)
    if not hidden.any():
        return values
    return values[_window_means(hidden[..., None].astype(np.float32), radius)[..., 0] == 0]


def _window_means(values: Array, radius: int) -> Array:
    """Of (rows, columns, bands). Products with a band matrix are several times faster than SciPy's filters."""
    weights, reach = _weights(radius), 2 * radius
    for axis in (0, 1):
        shape = list(values.shape)
        shape[axis] -= reach
        means = np.empty(shape, np.float32)
        source, target = (np.moveaxis(array, axis, 1) for array in (values, means))
        for part in spans(shape[axis], _LINES_A_PASS):
            count = part.stop - part.start
            np.matmul(weights[:count, : count + reach], source[:, part.start : part.stop + reach], out=target[:, part])
        values = means
    return values


@cache
def _weights(radius: int) -> Array:
    """(lines, lines + 2 radius), with one Gaussian in each row."""
    offsets = np.arange(_LINES_A_PASS + 2 * radius) - radius - np.arange(_LINES_A_PASS)[:, None]
    weights = np.exp(-0.5 * (offsets / _SIGMA) ** 2) * (np.abs(offsets) <= radius)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
