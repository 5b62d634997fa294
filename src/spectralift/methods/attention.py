"""One attention context for all the tiles of a photo.

Spectral attention is a statistic of the whole image, so tiles that each took their own would disagree at their seams.
The blocks run in sequence, so the exact statistic would need the whole photo in memory. It is taken from a sample.
"""

import numpy as np

from spectralift.arrays import Array, Colours
from spectralift.optics.view import View

PATCH = 64  # Patches keep the photo's texture and noise at their own scale, which shrinking it would not.


def mosaic(view: View, rows: int, columns: int) -> Colours:
    """A (rows, columns, 3) image of patches from all over the photo."""
    return view.decode(view.photo.values[np.ix_(_runs(view.shape[0], rows), _runs(view.shape[1], columns))])


def _runs(length: int, count: int) -> Array:
    """`count` positions below `length`, in runs that each lie in the middle of an equal share of it."""
    positions = np.arange(count)
    starts = positions // PATCH * PATCH
    middles = (starts + np.minimum(starts + PATCH, count)) / 2
    return (positions + (middles * max(length / count - 1, 0)).astype(int)).clip(max=length - 1)
