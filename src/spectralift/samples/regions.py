"""The mean spectrum of a part of a cube. Masked pixels, and values that are no number, are left out."""

import re
from dataclasses import dataclass

import numpy as np

from spectralift.arrays import ALL, Array, moved, spans
from spectralift.cube import Cube
from spectralift.errors import InputError

_READ_BYTES = 16 << 20


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels, or a single one. x is the column and y the row of its top left, both from 0."""

    x: int
    y: int
    width: int = 1
    height: int = 1
    name: str = ""

    def __post_init__(self) -> None:
        if min(self.x, self.y) < 0 or min(self.width, self.height) < 1:
            raise InputError(f"{self.place} is no part of a cube. X and Y start at 0, and a size at 1.")

    @classmethod
    def parse(cls, text: str) -> "Box":
        """Read "X,Y" or "X,Y,W,H", perhaps after "NAME="."""
        name, _, numbers = text.rpartition("=")
        if not re.fullmatch(r"\d{1,12},\d{1,12}(,\d{1,12},\d{1,12})?", ",".join(map(str.strip, numbers.split(",")))):
            raise InputError(f"{text!r} is neither X,Y nor X,Y,W,H in whole pixels from 0.")
        x, y, width, height = [*map(int, numbers.split(",")), 1, 1][:4]
        return cls(x, y, width, height, name.strip())

    @property
    def is_point(self) -> bool:
        return self.width == self.height == 1

    @property
    def place(self) -> str:
        return f"x{self.x}_y{self.y}" + ("" if self.is_point else f"_w{self.width}_h{self.height}")

    @property
    def label(self) -> str:
        return self.name or self.place

    def check_inside(self, cube: Cube) -> None:
        rows, columns, _ = cube.shape
        if self.x + self.width > columns or self.y + self.height > rows:
            what = f"point {self.x},{self.y}" if self.is_point else f"box {self.x},{self.y},{self.width},{self.height}"
            raise InputError(
                f"The {what} is not inside {cube.name}, whose X (the column) runs from 0 to {columns - 1} "
                f"and Y (the row) from 0 to {rows - 1}."
            )


def box_means(cubes: list[Cube], box: Box) -> Array:
    """(cubes, bands) means over the values that all the cubes hold. NaN where there are none."""
    box.check_inside(cubes[0])
    bands, across = cubes[0].shape[2], slice(box.x, box.x + box.width)
    totals = np.zeros((1 + len(cubes), bands))
    for part in spans(box.height, max(1, _READ_BYTES // (4 * box.width * bands))):
        terms = _terms(cubes, moved(part, box.y), across)
        totals += [term.sum(axis=0, dtype=np.float64) for term in terms]
    return _means(totals)


def label_means(cubes: list[Cube], labels: Array, regions: int) -> Array:
    """(cubes, regions, bands) means. labels: (rows, columns), with the regions numbered from 1, and 0 for none."""
    from scipy.sparse import csr_array

    rows, _, bands = cubes[0].shape
    totals = np.zeros((1 + len(cubes), regions, bands))
    for down in spans(rows, cubes[0].source.strip_rows):
        flat = labels[down].ravel()
        if len(pixels := np.flatnonzero(flat)):
            present, region = np.unique(flat[pixels] - 1, return_inverse=True)
            members = csr_array((np.ones(len(pixels)), (region, pixels)), (len(present), len(flat)))
            for total, term in zip(totals, _terms(cubes, down, ALL), strict=True):
                total[present] += members @ term
    return _means(totals)


def _terms(cubes: list[Cube], rows: slice, columns: slice) -> list[Array]:
    """(pixels, bands) of whether a value counts; then each cube's values, zero where it does not."""
    values = [cube.read(rows, columns).reshape(-1, cube.shape[2]) for cube in cubes]
    counts = np.logical_and.reduce([np.isfinite(some) for some in values])
    for cube in cubes:
        if (mask := cube.read_mask(rows, columns)) is not None:
            counts[mask.ravel()] = False
    return [counts, *(values if counts.all() else (np.where(counts, some, 0) for some in values))]


def _means(totals: Array) -> Array:
    return totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)
