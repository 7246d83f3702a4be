"""How many of its 16 bits a camera fills. No message says, and 12 read as 16 are nearly black."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEPTHS = (10, 12, 14, 16)
MAX_CLIPPED = 0.02
"""The share of a frame that may exceed its depth: hot pixels, or rows of embedded sensor data."""
MIN_SHARE_OF_FRAMES = 0.1
"""A depth that fewer of a camera's frames have needed is put down to corrupt frames."""
_STEP = 3
"""Every third row and column is read. An odd step meets each colour of a Bayer pattern."""


class BitDepth:
    """One camera's depth. A dark frame does not lower it, and a corrupt one does not raise it."""

    def __init__(self, fixed_bits: int = 0) -> None:
        """With `fixed_bits`, nothing is estimated."""
        self._fixed_bits = fixed_bits
        self._frames_by_bits: Counter[int] = Counter()

    @property
    def estimated(self) -> bool:
        """Whether the depth of any frame has been estimated."""
        return bool(self._frames_by_bits)

    def bits_for(self, samples: NDArray[Any]) -> int:
        """For the camera's next frame, given without its alpha channel."""
        if self._fixed_bits:
            return self._fixed_bits
        some, frames = np.ascontiguousarray(samples[::_STEP, ::_STEP]), self._frames_by_bits
        own = next(
            b for b in DEPTHS if np.count_nonzero(some > 2**b - 1) <= MAX_CLIPPED * some.size
        )
        frames[own] += 1
        least = max(2, MIN_SHARE_OF_FRAMES * frames.total())
        return max([own, *(bits for bits, count in frames.items() if count >= least)])
