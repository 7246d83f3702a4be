"""Unpacks the messages of image_transport's zstd plugin, which hold a whole raw `Image`."""

import struct
import zlib
from types import SimpleNamespace
from typing import Any

import zstandard

from ovood_ros.errors import FrameError
from ovood_ros.frames import check_size

_HEAD = struct.Struct("<IIBII")
"""Height, width, byte order, step, and the length of the encoding's name, which follows."""
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def raw_image(data: Any, max_bytes: int) -> Any:
    """An object with the fields of an `Image`. Despite its name, the plugin may write gzip."""
    try:
        height, width, is_bigendian, step, length = _HEAD.unpack_from(data)
        check_size(width, height)
        rest = memoryview(data)[_HEAD.size :]
        encoding, packed = bytes(rest[:length]).decode(), rest[length:]
        limit = min(3 * height * max(step, 8 * width), max_bytes)
        if bytes(packed[:4]) == zstandard.FRAME_HEADER:
            pixels = zstandard.ZstdDecompressor().stream_reader(bytes(packed)).read(limit)
        else:
            pixels = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(packed, limit)
    except (struct.error, UnicodeDecodeError, zlib.error, zstandard.ZstdError):
        raise FrameError("the zstd image is corrupt or cut short") from None
    fields = {"height": height, "width": width, "step": step, "is_bigendian": is_bigendian}
    return SimpleNamespace(**fields, encoding=encoding, data=pixels)
