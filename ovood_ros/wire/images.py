"""The one image decoder: messages of rclpy or rosbags, and files, to uint8 RGB.

Every function raises `FrameError`, and refuses a size from the header, before it decodes.
"""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import (
    BmpImagePlugin,
    ExifTags,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.frames import MAX_PIXELS, check_size
from ovood_ros.wire.depth import BitDepth

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
MAX_FILE_BYTES = 8 * MAX_PIXELS
"""What the largest frame takes, uncompressed, with four channels of 16 bits."""

_READERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    BmpImagePlugin.BmpImageFile,
    TiffImagePlugin.TiffImageFile,
    PpmImagePlugin.PpmImageFile,
    WebPImagePlugin.WebPImageFile,
)
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n")
_MALFORMED = (SyntaxError, OSError, ValueError, EOFError, struct.error)
_AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_UPRIGHT = ((0, 0), (0, 1), (2, 0), (2, 1), (1, 1), (3, 0), (3, 1), (1, 0))
"""For each EXIF orientation: quarter turns to the left, and whether to mirror first."""
_FAMILIES = {  # Channels, and the conversion to RGB.
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
_ENCODINGS = {
    **{f"{name}{bits}": layout for name, layout in _FAMILIES.items() for bits in (8, 16)},
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
}

Buffer = Any
"""bytes, `array.array` from rclpy, or a NumPy array from rosbags."""


def decode_message(message: Any, depth: BitDepth | None = None) -> Pixels:
    """An `Image` or a `CompressedImage`. The result may be a view of the message's own bytes.

    `depth` is the camera's. Without it, a frame of 16 bits is judged on its own.
    """
    return _to_rgb(*_samples(message), depth)


def decode_mask(message: Any) -> NDArray[np.bool_]:
    """(height, width): where the picture is not black."""
    samples, _ = _samples(message)
    return np.asarray((np.atleast_3d(samples)[..., :3] != 0).any(axis=2))


def decode_bytes(data: Buffer, depth: BitDepth | None = None) -> Pixels:
    """The content of an image file, upright as its EXIF data says."""
    return _to_rgb(_decompress(data), "bgr8", depth)


def read_image(path: Path | str, depth: BitDepth | None = None) -> Pixels:
    data = _read(Path(path))
    try:
        return decode_bytes(data, depth)
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None


def image_size(source: Buffer | Path | str) -> tuple[int, int]:
    """Width and height as they would be decoded, from the header alone."""
    header = _header(_read(Path(source)) if isinstance(source, Path | str) else source)
    return header.size[::-1] if _orientation(header) > 4 else header.size


def encode_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FrameError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise FrameError(f"cannot read {path}: {error.strerror}") from None


def _header(data: Buffer) -> Image.Image:
    # Not Image.open, which has a pixel limit of its own, and warns.
    stream = io.BytesIO(data)
    for reader in _READERS:
        stream.seek(0)
        try:
            header = reader(stream)
        except _MALFORMED:
            continue
        check_size(*header.size)
        return header
    raise FrameError("the data is not a JPEG, PNG, WebP, BMP, TIFF or PPM image")


def _orientation(header: Image.Image) -> int:
    """As EXIF numbers them. Both libraries turn a TIFF by themselves, and it has no such block."""
    exif = Image.Exif()
    with suppress(*_MALFORMED):
        exif.load(header.info.get("exif", b""))
        if (orientation := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def _decompress(data: Buffer) -> NDArray[Any]:
    """BGR of 8 or 16 bits. OpenCV 4 gets RGB wrong for some formats, and EXIF for others."""
    header = _header(data)
    if header.format == "JPEG" and data[-1] == 0:
        # In a driver's padded buffer, the zeros would stand in for whatever is missing.
        data = bytes(data).rstrip(b"\0")
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), _AS_STORED)
    if bgr is None or (header.format == "JPEG" and _lost_its_end(data, bgr)):
        raise FrameError(f"the {header.format} image is corrupt or cut short")
    if bgr.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"the {header.format} image holds {bgr.dtype}; 8 or 16 bits are needed")
    turns, mirrored = _UPRIGHT[_orientation(header) - 1]
    return np.rot90(bgr[:, ::-1] if mirrored else bgr, turns)


def _lost_its_end(jpeg: Buffer, bgr: NDArray[Any]) -> bool:
    """libjpeg paints grey whatever is missing before the end marker, which would pass for a road.

    Without that marker, it fails unless the data is whole.
    """
    if (bgr[-1, -1] != 128).any():
        return False
    unmarked = bytes(jpeg).rpartition(b"\xff\xd9")[0] + bytes(16)
    whole = cv2.imdecode(np.frombuffer(unmarked, np.uint8), _AS_STORED) is not None
    return not (whole or _header(jpeg).info.get("progressive"))


def _is_a_file(data: Buffer) -> bool:
    """Some drivers put a camera's MJPEG, undecoded, into an `Image` that claims a raw encoding."""
    if not bytes(data[:8]).startswith(_SIGNATURES):
        return False
    try:
        _header(data)
    except FrameError:  # Raw pixels may begin with these bytes too.
        return False
    return True


def _samples(message: Any) -> tuple[NDArray[Any], str]:
    """The message's numbers, and the encoding that they are in."""
    if not hasattr(message, "format"):
        return (_decompress(message.data), "bgr8") if _is_a_file(message.data) else _unpack(message)
    # image_transport writes "ENCODING; jpeg compressed ORDER", ORDER being what OpenCV was given.
    form = message.format.lower()
    if any(word in form for word in ("h264", "h265", "hevc", "depth", "zstd")):
        raise FrameError(f"the format '{message.format}' is not a JPEG or PNG picture")
    samples = _decompress(message.data)
    original = form.partition(";")[0].strip()
    if original.startswith("bayer") and original in _ENCODINGS and "compressed bgr" not in form:
        return samples[..., 0], original
    return samples, "rgb8" if "compressed rgb" in form else "bgr8"


def _unpack(image: Any) -> tuple[NDArray[Any], str]:
    name = image.encoding.strip().lower()
    name = _ALIASES.get(name, name)
    if name not in _ENCODINGS:
        raise FrameError(
            f"the encoding '{image.encoding}' is not supported; use rgb, bgr, rgba, bgra, mono "
            "or bayer of 8 or 16 bits, yuyv, uyvy, nv12 or nv21"
        )
    width, height, step = int(image.width), int(image.height), int(image.step)
    check_size(width, height)
    channels, planar = _ENCODINGS[name][0], name.startswith("nv")
    if ((planar or channels == 2) and width % 2) or (planar and height % 2):
        raise FrameError(f"a {name} frame cannot have the odd size {width}x{height}")
    kind = np.dtype((">u2" if image.is_bigendian else "<u2") if name.endswith("16") else "u1")
    rows = height * 3 // 2 if planar else height
    data, pixel = np.frombuffer(image.data, np.uint8), channels * kind.itemsize
    if len(data) == rows * width * pixel and (planar or step < width * pixel):
        step = width * pixel  # Drivers disagree on `step`, but this size leaves only one layout.
    if step < width * pixel or len(data) != rows * step:
        raise FrameError(
            f"a {width}x{height} {name} frame with step {step} needs "
            f"{rows * max(step, width * pixel):,} bytes, but has {len(data):,}"
        )
    strides = (step, pixel, kind.itemsize)
    return np.ndarray((rows, width, channels), kind, data, strides=strides), name


def _to_rgb(samples: NDArray[Any], encoding: str, depth: BitDepth | None) -> Pixels:
    if samples.itemsize == 2:
        samples = np.ascontiguousarray(samples, np.uint16)
        bits = (depth or BitDepth()).bits_for(np.atleast_3d(samples)[..., :3])
        samples = cv2.convertScaleAbs(samples, alpha=2.0 ** (8 - bits), beta=-0.499)
    conversion = _ENCODINGS[encoding][1]
    rgb = samples if conversion is None else cv2.cvtColor(samples, conversion)
    return np.ascontiguousarray(rgb, np.uint8)
