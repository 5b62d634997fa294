"""The colour match: the least change that makes a guessed spectrum agree with the photo and stay non-negative."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from spectralift.arrays import Array, Colours, Spectra, spans
from spectralift.optics.response import Response

Values = TypeVar("Values", bound=Any)

# Pixels a pass. They stay in cache, and their products stay below the size at which BLAS starts threads of its own.
_BLOCK = 2560
# What a squared error of colour costs, as the inverse of its weight against a squared change of spectrum. It is all
# but a hard constraint, yet gives an impossible colour a finite answer: the nearest possible one.
_SOFTNESS = 1e-7
_FREE = 1e3  # The same for a clipped channel, on the side that the photo does not limit.
_MOST_STEPS = 200
SLACK = 0.4  # of a photo's step. A colour that moves by less than half of one rounds as before.


@dataclass(frozen=True)
class Measured:
    """What a photo says of its pixels.

    rgb: (..., 3) linear. open_side: the same shape; +1 where the true value may be anything above `rgb`, −1 where
    anything below, and 0 where `rgb` is a measurement. None when nothing is clipped. slack: how far any true value
    may lie from `rgb`, because the photo was rounded.
    """

    rgb: Colours
    open_side: Array | None = None
    slack: float = 0.0


def colour_error(seen: Values, rgb: Values, open_side: Values | None, slack: Values | float) -> Values:
    """How far `seen` falls short of what a photo measured. Takes NumPy arrays, or PyTorch tensors in training."""
    error = rgb - seen
    error = error - error.clip(-slack, slack)
    return error if open_side is None else error * (error * open_side >= 0)


def match_photo(spectra: Spectra, measured: Measured, response: Response) -> None:
    """Move each spectrum, in place, the least that makes `response` see `measured` with no band below zero.

    spectra: (pixels, bands). measured: (pixels, 3).
    """
    rgb, open_side, slack = measured.rgb, measured.open_side, measured.slack
    negative = []
    for block in spans(len(spectra), _BLOCK):
        part = spectra[block]
        # A camera measures three directions of a spectrum; only the others are a guess.
        sides = None if open_side is None else open_side[block]
        part += colour_error(response.render(part), rgb[block], sides, slack) @ response.lift
        if part.min() < 0:
            is_negative = np.zeros(len(part), bool)
            is_negative[np.flatnonzero(part < 0) // part.shape[1]] = True
            negative.append(block.start + np.flatnonzero(is_negative))
    pixels = np.concatenate(negative) if negative else np.empty(0, int)
    # Nearly all settle in a step or two. The few that do not are gathered, and get double precision and patience.
    for dtype, steps in ((np.float32, 2), (np.float64, _MOST_STEPS)):
        unsettled = []
        for block in spans(len(pixels), _BLOCK):
            these = pixels[block]
            sides = np.zeros((len(these), 3)) if open_side is None else open_side[these]
            # These pixels get the photo's very colour, but for a zero, which needs its slack to let any light through.
            target = rgb[these] + slack * (sides < 0)
            # Channels and bands come first, so that every operation runs along a long row of pixels.
            problem = (np.ascontiguousarray(array.T, dtype) for array in (spectra[these], target, sides))
            with np.errstate(all="ignore"):  # A step that single precision cannot take is just not taken.
                spectra[these], left = _match_non_negative(response.matrix.astype(dtype), steps, *problem)
            unsettled.append(these[left])
        if unsettled:
            pixels = np.concatenate(unsettled)


def _match_non_negative(camera: Array, steps: int, start: Array, target: Array, sides: Array) -> tuple[Array, Array]:
    """Solve the match for pixels whose unconstrained answer dips below zero.

    start: (bands, pixels). target, sides: (3, pixels). Returns (pixels, bands), and which pixels did not settle.

    The answer is max(start + camera @ push, 0) for the three multipliers `push` that minimise a convex, piecewise
    quadratic dual. Newton steps find them, damped for each pixel whenever a step fails to go down.
    """
    size = np.square(camera).sum()
    products = (camera[:, _FIRST] * camera[:, _SECOND]).T
    tolerance = 1e-6 * (np.abs(target).max(axis=0) + np.abs(start).max(axis=0))

    def evaluate(push: Array) -> tuple[Array, Array]:
        """The spectra, and a state whose rows are the push (3), the gradient (3), the Hessian (6) and the dual."""
        spectra = camera @ push
        spectra += start
        np.maximum(spectra, 0, out=spectra)
        softness = np.where(push * sides < 0, size * _FREE, size * _SOFTNESS)
        hessian = products @ np.sign(spectra)
        hessian[:3] += softness
        dual = np.einsum("bp,bp->p", spectra, spectra) / 2 + ((softness * push / 2 - target) * push).sum(axis=0)
        return spectra, np.vstack([push, camera.T @ spectra + softness * push - target, hessian, dual])

    result = start.T.copy()
    pending: Array = np.arange(len(result))
    damping: Array = np.full_like(tolerance, 1e-7 * size)
    # A clipped channel starts out free, which it usually stays.
    _, state = evaluate(-1e-30 * sides)
    for step in range(1, steps + 1):
        spectra, trial = evaluate(state[:3] - _solve_symmetric(state[6:12], damping, state[3:6]))
        done = (np.abs(trial[3:6]).max(axis=0) <= tolerance) | (step == _MOST_STEPS)
        result[pending[done]] = spectra.T[done]
        better = trial[12] <= state[12]
        state = np.where(better, trial, state)
        damping = np.where(better, damping / 10, np.maximum(damping * 10, 1e-3 * state[6:9].min(axis=0)))
        if done.any():
            left = np.flatnonzero(~done)
            start, target, sides, state, tolerance, damping, pending = (
                array.take(left, axis=-1) for array in (start, target, sides, state, tolerance, damping, pending)
            )
        if not len(pending):
            break
    return result, pending


_FIRST, _SECOND = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]  # The six distinct entries of a symmetric 3 × 3 matrix.


def _solve_symmetric(entries: Array, ridge: Array, right: Array) -> Array:
    """Solve a positive definite 3 × 3 system for each pixel, by its LDLᵀ factors; LAPACK takes one at a time."""
    a, b, c = entries[:3] + ridge
    ab, ac, bc = entries[3:]
    l1, l2 = ab / a, ac / a
    b = b - l1 * ab
    l3 = (bc - l2 * ab) / b
    c = c - l2 * ac - l3 * l3 * b
    forward = right[1] - l1 * right[0]
    z = (right[2] - l2 * right[0] - l3 * forward) / c
    y = forward / b - l3 * z
    return np.stack([right[0] / a - l1 * y - l2 * z, y, z])
