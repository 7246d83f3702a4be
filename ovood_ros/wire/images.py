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
    AvifImagePlugin,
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
from ovood_ros.wire.zstd import raw_image

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".avif",
    ".bmp",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
)
MAX_FILE_BYTES = 8 * MAX_PIXELS
"""What the largest frame takes, uncompressed, with four channels of 16 bits."""

_READERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    BmpImagePlugin.BmpImageFile,
    TiffImagePlugin.TiffImageFile,
    PpmImagePlugin.PpmImageFile,
    WebPImagePlugin.WebPImageFile,
    AvifImagePlugin.AvifImageFile,
)
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n")
_MALFORMED = (SyntaxError, OSError, ValueError, EOFError, RuntimeError, struct.error)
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
_YUV_TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]]
)
"""BT.601 in the limited range, as OpenCV converts the other YUV layouts."""
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
}

_CODECS = "use H.264, H.265, AV1, VP8, VP9, MPEG-2, MPEG-4, MJPEG or Theora"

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
    if bytes(data[4:11]) in (b"ftyphei", b"ftypmif"):
        raise FrameError("the image is HEIC, which cannot be read; convert it to JPEG")
    raise FrameError("the data is not a JPEG, PNG, WebP, AVIF, BMP, TIFF or PPM image")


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
    bgr = None
    if header.format != "AVIF":
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), _AS_STORED)
    else:  # Not every build of OpenCV reads it.
        with suppress(*_MALFORMED):
            bgr = cv2.cvtColor(np.asarray(header.convert("RGB")), cv2.COLOR_RGB2BGR)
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
    form = message.format.lower()
    if "zstd" in form:
        return _unpack(raw_image(message.data, MAX_FILE_BYTES))
    if "depth" in form:
        raise FrameError(f"the format '{message.format}' holds distances, and not a picture")
    try:
        samples = _decompress(message.data)
    except FrameError as error:
        if not form or any(suffix[1:] in form for suffix in IMAGE_SUFFIXES):
            raise
        raise FrameError(f"the format '{message.format}' cannot be read: {error}") from None
    # image_transport writes "ENCODING; jpeg compressed ORDER". ORDER is what it converted the
    # image to before it called OpenCV, and is empty if it passed the image on as it was.
    original, semicolon, rest = form.partition(";")
    stored = rest.partition("compressed")[2].strip() or (original.strip() if semicolon else "")
    if stored.startswith("bayer") and stored in _ENCODINGS:
        return samples[..., 0], stored
    return samples, "rgb8" if stored.startswith("rgb") else "bgr8"


def _unpack(image: Any) -> tuple[NDArray[Any], str]:
    name = image.encoding.strip().lower()
    name = _ALIASES.get(name, name)
    if name == "nv24":
        return _unpack_nv24(image), "rgb8"
    if hasattr(image, "pts"):
        raise FrameError(f"the video codec '{image.encoding}' is not supported; {_CODECS}")
    if name not in _ENCODINGS:
        raise FrameError(
            f"the encoding '{image.encoding}' is not supported; use rgb, bgr, rgba, bgra, mono "
            "or bayer of 8 or 16 bits, yuyv, uyvy, nv12, nv21 or nv24"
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


def _unpack_nv24(image: Any) -> NDArray[Any]:
    """A plane of luma, and then one of chroma pairs whose rows are twice as long."""
    width, height, data = int(image.width), int(image.height), np.frombuffer(image.data, np.uint8)
    check_size(width, height)
    step = width if len(data) == 3 * width * height else max(int(image.step), width)
    if len(data) != 3 * step * height:
        raise FrameError(
            f"a {width}x{height} nv24 frame with step {step} needs {3 * step * height:,} bytes, "
            f"but has {len(data):,}"
        )
    luma, chroma = (plane.reshape(height, step, -1) for plane in np.split(data, [step * height]))
    return cv2.transform(np.dstack([luma[:, :width], chroma[:, :width]]), _YUV_TO_RGB)


def _to_rgb(samples: NDArray[Any], encoding: str, depth: BitDepth | None) -> Pixels:
    if samples.itemsize == 2:
        samples = np.ascontiguousarray(samples, np.uint16)
        bits = (depth or BitDepth()).bits_for(np.atleast_3d(samples)[..., :3])
        samples = cv2.convertScaleAbs(samples, alpha=2.0 ** (8 - bits), beta=-0.499)
    conversion = _ENCODINGS[encoding][1]
    rgb = samples if conversion is None else cv2.cvtColor(samples, conversion)
    return np.ascontiguousarray(rgb, np.uint8)
