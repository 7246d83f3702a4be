"""Lists files as people expect, and writes them so that no half of one passes for the whole."""

import os
import re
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


def natural_order(name: str) -> list[str | int]:
    """A sort key by which `2.jpg` comes before `10.jpg`."""
    words = re.split(r"(\d+)", name.casefold())
    return [int(word) if odd % 2 else word for odd, word in enumerate(words)]


def visible(folder: Path) -> list[Path]:
    """In natural order, without what operating systems and archivers leave lying around."""
    paths = [p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))]
    return sorted(paths, key=lambda path: (natural_order(path.name), path.name))


def as_text(cell: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
