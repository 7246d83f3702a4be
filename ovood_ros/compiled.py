"""Loops compiled by numba, which needs no C compiler. No fault of its disk cache stops them."""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

logger = logging.getLogger(__name__)


class _CheckedFiles(IndexDataCacheFile):
    """numba's index and data files, where anything damaged counts as absent.

    numba writes the index before the data and syncs neither. After a power cut or on a full disk,
    a sound index may thus name machine code that has holes, or that an older source produced.
    """

    def _origin(self, key: Any) -> tuple[Any, ...]:
        return self._version, self._source_stamp, key

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # A damaged pickle can raise almost anything.
            return {}

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump((self._origin(key), data))
        super().save(key, (zlib.crc32(payload), payload))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # The entry is absent, or its pickle is damaged.
            checksum, payload = super().load(key)
            if checksum == zlib.crc32(payload):
                origin, data = pickle.loads(payload)
                return data if origin == self._origin(key) else None
        return None


class _OptionalCache(FunctionCache):
    def __init__(self, loop: Callable[..., Any]) -> None:
        super().__init__(loop)
        # The files have their own names, since plain numba cannot read them.
        name, stamp = f"checked.{self._impl.filename_base}", self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, name, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            logger.info("cannot keep compiled code (%s); the next start compiles it again", error)


def compiled(loop: Callable[..., Any], **options: Any) -> Any:
    """Compiled at its first call, and kept on disk for the next start where that is possible."""
    dispatcher = numba.njit(loop, nogil=True, error_model="numpy", **options)
    # numba finds no folder that it may write to, or a later release has changed its cache classes.
    with suppress(RuntimeError, OSError, AttributeError, TypeError):
        dispatcher._cache = _OptionalCache(loop)  # `cache=True` sets the same attribute.
    return dispatcher
