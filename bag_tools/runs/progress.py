"""A progress bar, and early in a long run a line on the time and disk that it will take."""

import shutil
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

ESTIMATE_AFTER_S = 5.0
WORTH_ESTIMATING_S = 20.0
FOLDER_PER_RECORD_BYTE = 3
"""A run's peak size on disk over that of its records, which briefly exist twice beside the
exports."""


def progress_bar(verb: str) -> Progress:
    """Returns a progress bar that shows only on a terminal, and disappears when it is done."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = verb, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


class Meter:
    """Advances the progress bar, and early in a long run estimates its time and disk space."""

    def __init__(self, bar: Progress, folder: Path, total: int, done: int) -> None:
        self._bar, self._folder, self._total, self._done = bar, folder, total, done
        self._task = bar.add_task("", total=total, completed=done)
        self._frames = self._bytes = 0
        self._since_s: float | None = None
        self._estimated = False

    def advance(self, frames: int, size_bytes: int) -> None:
        self._bar.advance(self._task, frames)
        self._done += frames
        if self._estimated or not frames:
            return
        if self._since_s is None:
            self._since_s = time.monotonic()  # The first frames include the warm-up.
            return
        self._frames, self._bytes = self._frames + frames, self._bytes + size_bytes
        if (spent_s := time.monotonic() - self._since_s) >= ESTIMATE_AFTER_S:
            self._estimated = True
            self._estimate(spent_s / self._frames * (self._total - self._done))

    def _estimate(self, left_s: float) -> None:
        needed = round(self._bytes / self._frames * self._total * FOLDER_PER_RECORD_BYTE)
        free = shutil.disk_usage(self._folder).free
        if left_s >= WORTH_ESTIMATING_S or needed > free:
            self._bar.console.print(
                f"{self._total:,} frames: about {timedelta(seconds=round(left_s))} to go, "
                f"and {decimal(needed)} of disk ({'only ' * (needed > free)}{decimal(free)} free)"
            )
