"""Writing so that no half-written file or folder passes for a finished one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRATCH_PREFIX = ".unfinished-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A hidden place to make a file or a folder, which becomes `path` if the block succeeds."""
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=path.parent))
    try:
        made = scratch / path.name
        yield made
        for part in (made, *made.rglob("*")):
            sync(part)
        made.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sync(path: Path) -> None:
    """Without this, a power cut can leave a renamed file empty."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
