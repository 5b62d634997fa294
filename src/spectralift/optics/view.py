"""A photo read as linear colours, together with the response that produced them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import Literal, get_args

import numpy as np

from spectralift.arrays import ALL, Array, Colours
from spectralift.camera import CalibratedCamera
from spectralift.curves import Curves
from spectralift.errors import InputError
from spectralift.optics import srgb
from spectralift.optics.catalogue import SRGB
from spectralift.optics.match import SLACK, Measured
from spectralift.optics.response import Response
from spectralift.photo import Photo, tabulated, to_unit_range

Encoding = Literal["auto", "linear", "srgb"]

_EXPOSURE_SAMPLE = 128 * 128
_EXPOSURE_STEPS = 8  # to a stop


@dataclass(frozen=True, eq=False)
class View:
    """What a method sees of a photo.

    decode: stored values to linear ones. response: None for an unknown camera, whose values stay as stored.
    """

    photo: Photo
    decode: Callable[[Array], Colours]
    response: Response | None

    @classmethod
    def of(cls, photo: Photo, camera: Curves, response: Response, encoding: Encoding) -> "View":
        """Work out what a photo's numbers mean. `response` is that of `camera`."""
        check_encoding(encoding)
        if camera.name != SRGB and encoding == "auto":
            return cls(photo, _camera_decoding(photo, camera), response)
        # A stated encoding takes the place of a profile's curve, but not of its primaries.
        if camera.name == SRGB and photo.space is not None and photo.space.from_srgb is not None:
            response = Response((response.matrix @ photo.space.from_srgb).astype(np.float32))
        if encoding == "linear":
            return cls(photo, to_unit_range, response)
        if encoding == "auto" and photo.space is not None:
            return cls(photo, photo.space.decode, response)
        check_encoded_range(photo)
        return cls(photo, srgb.decode, response)

    @classmethod
    def undecoded(cls, photo: Photo) -> "View":
        return cls(photo, to_unit_range, None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.photo.values.shape[0], self.photo.values.shape[1]

    def read(self, rows: slice = ALL, columns: slice = ALL) -> Colours:
        """(rows, columns, 3) linear colours. The slices may have a step."""
        return self.decode(self.photo.values[rows, columns])

    def measure(self, rows: slice = ALL, columns: slice = ALL, *, with_slack: bool = False) -> Measured:
        """The same colours, with an integer photo's zero and full scale as bounds, and perhaps its rounding too."""
        stored = self.photo.values[rows, columns]
        rgb = self.decode(stored)
        if stored.dtype.kind != "u":
            return Measured(rgb)
        slack, at_zero = SLACK * self._finest_step if with_slack else 0.0, stored == 0
        open_side = (stored == np.iinfo(stored.dtype).max).view(np.int8) - at_zero.view(np.int8)
        if not open_side.any():
            return Measured(rgb, None, slack)
        # Zero stands for anything that rounds to it, and true zero would forbid all light in that channel.
        zero, one = self.decode(np.array([[[0, 0, 0], [1, 1, 1]]], stored.dtype))[0]
        return Measured(rgb + at_zero * (SLACK * (one - zero).min() - slack), open_side, slack)

    @cached_property
    def _finest_step(self) -> float:
        dtype = self.photo.values.dtype
        greys = np.arange(np.iinfo(dtype).max + 1).astype(dtype).repeat(3).reshape(1, -1, 3)
        return max(float(np.diff(self.decode(greys), axis=1).min()), 0.0)

    def seen_by(self, camera: Response | None, prior: Array) -> "View":
        """The photo as another camera would have taken it, by the 3 × 3 map that is best on `prior`."""
        if self.response is None or camera is None or np.array_equal(self.response.matrix, camera.matrix):
            return self
        between = self.response.map_to(camera, prior)
        mapped = Response(self.response.matrix @ between)  # Near `camera`, and exactly what gives the mapped colours.
        return replace(self, decode=lambda stored: self.decode(stored) @ between, response=mapped)

    @cached_property
    def exposure(self) -> float:
        """The brightness of the scene's bright parts, which scales with the photo."""
        every = slice(None, None, max(1, isqrt(self.shape[0] * self.shape[1] // _EXPOSURE_SAMPLE)))
        sample = self.read(every, every)
        return exposure_of(sample if self.photo.mask is None else sample[~self.photo.mask[every, every]])


def _camera_decoding(photo: Photo, camera: Curves) -> Callable[[Array], Colours]:
    """The way from a photo's stored values to the linear ones of a camera, when no encoding is stated."""
    if not isinstance(camera, CalibratedCamera) or camera.tone is None:
        if photo.sensor:
            return to_unit_range
        raise InputError(
            f"{photo.name} is not known to hold the linear values of the camera {camera.name}. Say how it is encoded "
            "with --encoding linear or --encoding srgb, calibrate on a photo of its kind, or leave the camera out."
        )
    if photo.sensor and photo.values.dtype.kind == "f":
        return to_unit_range
    if photo.sensor or not np.allclose(primaries_of(photo), camera.primaries, atol=0.01):
        difference = "is a RAW file, unlike" if photo.sensor else "has another colour space than"
        raise InputError(
            f"{photo.name} {difference} the photo that {camera.name} was calibrated on. "
            "Calibrate on a photo of its kind, or leave the camera out."
        )
    tone, levels = camera.tone, np.linspace(0, 1, len(camera.tone))
    return tabulated(
        lambda encoded: np.stack([np.interp(encoded[..., index], levels, tone[:, index]) for index in range(3)], -1)
    )


def primaries_of(photo: Photo) -> Array:
    """(3, 3) from linear sRGB to the photo's channels."""
    return np.eye(3) if photo.space is None or photo.space.from_srgb is None else photo.space.from_srgb


def check_encoded_range(photo: Photo) -> None:
    if photo.values.dtype.kind == "f" and (peak := photo.values.max()) > 2:
        raise InputError(
            f"{photo.name} has values up to {peak:g}, but sRGB as floats runs from 0 to 1. "
            "Divide them by their full scale, or give the encoding as linear."
        )


def exposure_of(rgb: Colours) -> float:
    """The mean brightness of the brightest tenth of some colours, less the highlights."""
    brightness = np.abs(rgb).reshape(-1, 3) @ np.full(3, 1 / 3, np.float32)
    lit = np.sort(brightness[brightness > 0])
    if len(lit) == 0:
        return 1.0
    level = lit[int(0.9 * len(lit)) : int(0.995 * len(lit)) + 1].mean(dtype=np.float64)
    # Rounded, so that a change to a few pixels nearly always leaves all other spectra exactly as they were.
    return float(2 ** (np.round(np.log2(level) * _EXPOSURE_STEPS) / _EXPOSURE_STEPS))


def check_encoding(encoding: str) -> None:
    if encoding not in get_args(Encoding):
        raise InputError(f"There is no encoding {encoding!r}. Use auto, linear or srgb.")
