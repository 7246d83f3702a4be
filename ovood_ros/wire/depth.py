"""How many of its 16 bits a camera fills. No message says, and 12 read as 16 are nearly black."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEPTHS = (10, 12, 14, 16)
MAX_CLIPPED = 0.02
"""The share of a frame that may exceed its depth: hot pixels, or rows of embedded sensor data."""
RECENT_FRAMES = 100
MIN_SHARE_OF_FRAMES = 0.1
"""A depth that fewer of the recent frames have needed is put down to corrupt frames."""
_STEP = 3
"""Every third row and column is read. An odd step meets each colour of a Bayer pattern."""


@dataclass
class BitDepth:
    """One camera's depth. A dark frame does not lower it, and a corrupt one does not raise it."""

    fixed_bits: int = 0
    """If it is not 0, nothing is estimated."""
    recent_bits: list[int] = field(default_factory=list)

    @property
    def estimated(self) -> bool:
        """Whether the depth of any frame has been estimated."""
        return bool(self.recent_bits)

    def bits_for(self, samples: NDArray[Any]) -> int:
        """For the camera's next frame, given without its alpha channel."""
        if self.fixed_bits:
            return self.fixed_bits
        some = np.ascontiguousarray(samples[::_STEP, ::_STEP])
        own = next(
            b for b in DEPTHS if np.count_nonzero(some > 2**b - 1) <= MAX_CLIPPED * some.size
        )
        self.recent_bits = [*self.recent_bits, own][-RECENT_FRAMES:]
        frames = Counter(self.recent_bits)
        least = max(2, MIN_SHARE_OF_FRAMES * frames.total())
        return max([own, *(bits for bits, count in frames.items() if count >= least)])
