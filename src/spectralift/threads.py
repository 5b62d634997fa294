"""Array work shared among a few cores. NumPy and the codecs let go of the interpreter while they run."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

# Beyond a few, they only wait for memory and for the interpreter.
THREADS = min(os.cpu_count() or 1, 4)


def in_threads(work: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, parts))
