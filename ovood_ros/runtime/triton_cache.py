"""Triton's disk cache, made to outlast a power cut, a full disk and a read-only home folder."""

import functools
import tempfile
import zlib
from pathlib import Path
from typing import Any

from triton.runtime.cache import FileCacheManager

CHECKSUM_SUFFIX = ".crc32"


def _checksum(path: str) -> str:
    return f"{zlib.crc32(Path(path).read_bytes()):08x}"


def _intact(path: str) -> bool:
    try:
        return Path(path + CHECKSUM_SUFFIX).read_bytes() == _checksum(path).encode()
    except OSError:
        return False


@functools.cache
def _spare_folder() -> tempfile.TemporaryDirectory[str]:
    """Removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="ovood_triton_")


class CheckedCache(FileCacheManager):  # type: ignore[misc]  # Triton has no type information.
    """A damaged file counts as absent, so Triton compiles it again.

    Triton needs its code in a file, so what the cache cannot take goes to a temporary folder.
    """

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self._override = override
        try:
            super().__init__(key, override, dump)
        except OSError:
            self._move_to_spare_folder()

    def _move_to_spare_folder(self) -> None:
        folder = Path(_spare_folder().name, self.key)
        folder.mkdir(exist_ok=True)
        self.cache_dir, self.lock_path = str(folder), str(folder / "lock")

    def has_file(self, filename: str) -> bool:
        path = self._make_path(filename)
        # A developer's replacement kernels (TRITON_KERNEL_OVERRIDE) come without a checksum.
        return Path(path).exists() if self._override else _intact(path)

    def get_group(self, filename: str) -> dict[str, str] | None:
        group: dict[str, str] | None = super().get_group(filename)
        return group if group and all(map(_intact, group.values())) else None

    def put(self, data: Any, filename: str, binary: bool = True) -> str:
        try:
            return self._put_with_checksum(data, filename, binary)
        except OSError:
            self._move_to_spare_folder()
            return self._put_with_checksum(data, filename, binary)

    def _put_with_checksum(self, data: Any, filename: str, binary: bool) -> str:
        path: str = super().put(data, filename, binary)
        super().put(_checksum(path), filename + CHECKSUM_SUFFIX, binary=False)
        return path
