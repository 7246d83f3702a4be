import array
import io
import pickle
import struct
import subprocess
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from ovood_ros.errors import FrameError
from ovood_ros.wire.images import (
    decode_bytes,
    decode_mask,
    decode_message,
    encode_jpeg,
    image_size,
    read_image,
)

WIDTH, HEIGHT = 64, 48
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
RGB = np.dstack([40 + 3 * _COLUMNS, 200 - 3 * _ROWS, 60 + _ROWS + _COLUMNS]).astype(np.uint8)
GREY = np.dstack([RGB[..., 0]] * 3)
BAYERS = ["bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
ENCODINGS = [
    *(f"{name}{bits}" for name in ["rgb", "bgr", "rgba", "bgra", *BAYERS] for bits in (8, 16)),
    *["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "8UC3", "RGB8"],
]


def samples(encoding):
    """RGB in a camera's layout, written from the formats' definitions."""
    name = {"8UC3": "bgr8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}.get(encoding, encoding.lower())
    if name.endswith("16"):
        return samples(name[:-2] + "8").astype("<u2") * 257
    if name == "mono8":
        return RGB[..., 0]
    if name.startswith("bayer"):
        colours = np.array(["rgb".index(letter) for letter in name[6:10]]).reshape(2, 2)
        return RGB[_ROWS, _COLUMNS, colours[_ROWS % 2, _COLUMNS % 2]]
    if name.endswith("8"):
        return np.dstack([RGB, GREY])[..., ["rgba".index(letter) for letter in name[:-1]]]
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    yuv = (RGB / 255 @ np.transpose(bt601) + [16, 128, 128]).round().astype(np.uint8)
    if name.startswith("nv"):
        chroma = yuv[::2, ::2, [1, 2] if name == "nv12" else [2, 1]]
        return np.vstack([yuv[..., 0], chroma.reshape(-1, WIDTH)])
    planes = [yuv[..., 0], yuv[:, ::2, 1:].reshape(HEIGHT, WIDTH)]
    return np.dstack(planes if name == "yuyv" else planes[::-1])


def message(encoding, values=None, padding=0, **fields):
    values = np.ascontiguousarray(samples(encoding) if values is None else values)
    rows = values.reshape(len(values), -1).view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    usual = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1], "data": rows.tobytes()}
    return SimpleNamespace(encoding=encoding, **{"is_bigendian": 0, **usual, **fields})


def saved(image, kind, **options):
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        stream, kind, **options
    )
    return stream.getvalue()


def error_of(decoded, expected=RGB):
    assert decoded.shape == expected.shape
    assert decoded.dtype == np.uint8
    assert decoded.flags.c_contiguous
    return np.abs(decoded.astype(int) - expected).max()


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_picture_with_or_without_padded_rows(encoding, padding):
    lossy = encoding.startswith(("bayer", "yu", "uy", "nv"))
    assert error_of(decode_message(message(encoding, padding=padding))) <= (5 if lossy else 0)


def test_it_agrees_with_cv_bridge():
    script = (
        "import cv_bridge, pickle, sys\n"
        "convert = cv_bridge.CvBridge().imgmsg_to_cv2\n"
        "images = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump([convert(image, 'rgb8').tobytes() for image in images], sys.stdout.buffer)"
    )
    names = ["rgb8", "bgr8", "rgba8", "bgra8", "mono8", "mono16", "yuv422"]
    messages = [message(name) for name in [*names, *(f"{bayer}8" for bayer in BAYERS)]]
    oracle = ["/usr/bin/env", "-i", "/usr/bin/python3", "-c"]
    if subprocess.run([*oracle, "import cv_bridge, cv2"], capture_output=True).returncode:
        pytest.skip("needs Debian's python3-cv-bridge and python3-opencv")
    answer = subprocess.check_output([*oracle, script], input=pickle.dumps(messages))
    for image, pixels in zip(messages, pickle.loads(answer), strict=True):
        expected = np.frombuffer(pixels, np.uint8).reshape(RGB.shape)
        assert error_of(decode_message(image), expected) <= 1, image.encoding


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_mono16_is_as_bright_whatever_bits_it_fills(bits, order):
    values = (RGB[..., 0].astype(int) << bits - 8).astype(f"{order}u2")
    image = message("mono16", values, is_bigendian=order == ">")
    assert error_of(decode_message(image), GREY) == 0


@pytest.mark.parametrize("wrap", [lambda data: array.array("B", data), bytearray, np.frombuffer])
def test_rgb_is_not_copied(wrap):
    data = wrap(RGB.tobytes())
    assert np.shares_memory(decode_message(message("rgb8", data=data)), np.frombuffer(data))


@pytest.mark.parametrize(("encoding", "step"), [("bgr8", 0), ("bgr8", WIDTH), ("nv12", 96)])
def test_a_wrong_step_is_harmless_where_the_size_leaves_one_layout(encoding, step):
    assert error_of(decode_message(message(encoding, step=step))) <= 5


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (message("32FC1", RGB), "'32FC1' is not supported"),
        (message("16UC1", RGB), "'16UC1' is not supported"),
        (message("rgb8", data=b""), "needs 9,216 bytes, but has 0"),
        (message("rgb8", padding=4, step=3 * WIDTH), "needs 9,216 bytes, but has 9,408"),
        (message("nv12", RGB[..., 0]), "needs 4,608 bytes"),
        (message("yuyv", width=63), "odd size"),
        (message("rgb8", width=2**31, height=2**31), "over the limit"),
        (message("rgb8", width=0), "under the limit"),
        (SimpleNamespace(format="h264", data=b"\0\0\0\1"), "'h264'"),
        (SimpleNamespace(format="16UC1; compressedDepth png", data=b""), "compressedDepth"),
        (SimpleNamespace(format="jpeg", data=b""), "not a JPEG"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(image, cause):
    with pytest.raises(FrameError, match=cause):
        decode_message(image)


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ("", RGB),
        ("jpg", RGB),
        ("rgb8; png compressed bgr8", RGB),
        ("rgb8; png compressed rgb8", RGB[..., ::-1]),
        ("bayer_grbg8; png compressed ", samples("bayer_grbg8")),
    ],
)
def test_compressed_messages_follow_image_transport(form, stored):
    data = np.frombuffer(saved(stored, "PNG"), np.uint8)
    assert error_of(decode_message(SimpleNamespace(format=form, data=data))) <= 5


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        *((saved(RGB, kind), RGB) for kind in ["PNG", "BMP", "TIFF", "PPM"]),
        (encode_jpeg(RGB), RGB),
        (saved(RGB, "JPEG", progressive=True, quality=95) + bytes(100), RGB),
        (saved(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=95), RGB),
        (saved(RGB, "WEBP", lossless=True), RGB),
        (saved(samples("rgba8"), "PNG"), RGB),
        (saved(samples("rgba8"), "WEBP", lossless=True), RGB),
        (saved(RGB[..., 0], "PNG"), GREY),
        (saved(Image.fromarray(GREY).convert("LA"), "PNG"), GREY),
        (saved(Image.fromarray(GREY).quantize(), "PNG"), GREY),
        (saved(RGB[..., 0].astype(np.uint16) << 4, "PNG"), GREY),
        *((cv2.imencode(kind, samples("bgr16"))[1].tobytes(), RGB) for kind in [".png", ".tif"]),
    ],
    ids=lambda value: "",
)
def test_files_are_read_by_their_content(tmp_path, data, expected):
    path = tmp_path / "été 1.PNG"
    path.write_bytes(data)
    assert error_of(read_image(path), expected) <= 8
    assert image_size(path) == (WIDTH, HEIGHT)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_rotation_is_applied_as_pillow_does(kind, orientation):
    image = Image.fromarray(RGB)
    image.getexif()[274] = orientation
    data = saved(image, kind, exif=image.getexif(), lossless=True)
    upright = ImageOps.exif_transpose(image)
    assert error_of(decode_bytes(data), np.asarray(upright)) <= 12
    assert image_size(data) == upright.size


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("encoding", ["yuv422", "rgb8", "mjpeg"])
def test_jpeg_bytes_in_a_raw_image_give_the_picture_or_an_error(encoding, padded):
    def claimed(data):
        return message(encoding, RGB, data=data.ljust(padded * 2 * WIDTH * HEIGHT, b"\0"))

    jpeg = encode_jpeg(RGB)
    assert error_of(decode_message(claimed(jpeg))) <= 8
    with pytest.raises(FrameError, match="cut short"):
        decode_message(claimed(jpeg[:-200]))


def test_raw_pixels_that_begin_like_a_jpeg_stay_raw():
    rgb = RGB.copy()
    rgb[0, 0] = 0xFF, 0xD8, 0xFF
    assert error_of(decode_message(message("rgb8", rgb)), rgb) == 0


def test_broken_exif_data_does_not_cost_the_picture():
    assert error_of(decode_bytes(saved(RGB, "PNG", exif=b"Exif\0\0nonsense"))) == 0


def test_a_jpeg_that_lost_packets_is_refused_but_a_grey_road_is_not():
    rgb = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)
    data = encode_jpeg(rgb)
    with pytest.raises(FrameError, match="cut short"):
        decode_bytes(data[: len(data) // 2] + data[-2:])
    rgb[48:] = 128
    for options in ({}, {"progressive": True}):
        assert (decode_bytes(saved(rgb, "JPEG", **options))[64:] == 128).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "PPM"])
def test_a_file_cut_anywhere_is_refused_and_never_filled_with_grey(kind):
    data = saved(np.random.default_rng(0).integers(0, 255, RGB.shape, np.uint8), kind)
    for length in [*range(40), *range(40, len(data) - 30, len(data) // 20)]:
        with pytest.raises(FrameError):
            decode_bytes(data[:length])


def test_a_huge_picture_is_refused_from_its_header():
    data = bytearray(saved(RGB, "PNG"))
    data[16:24] = struct.pack(">II", 30_000, 30_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(FrameError, match="30000x30000 frame is over the limit"):
        decode_bytes(data)


def test_errors_name_the_file(tmp_path):
    (tmp_path / "empty.jpg").touch()
    for name in ["empty.jpg", "missing.jpg"]:
        with pytest.raises(FrameError, match=name):
            read_image(tmp_path / name)


@pytest.mark.parametrize(("encoding", "kind"), [("mono8", "u1"), ("mono16", "<u2")])
def test_a_mask_of_ones_is_not_rounded_away(encoding, kind):
    mask = _ROWS > 20
    assert (decode_mask(message(encoding, mask.astype(kind))) == mask).all()


@pytest.mark.parametrize(
    ("form", "suffix", "stored"),
    [
        ("rgb8; tiff compressed ", ".tiff", RGB),
        ("rgba8; tiff compressed ", ".tiff", cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA)),
        ("bgr8; tiff compressed ", ".tiff", RGB[..., ::-1]),
        ("bayer_rggb8; tiff compressed ", ".tiff", samples("bayer_rggb8")),
    ],
)
def test_an_image_that_was_not_converted_is_in_its_own_encoding(form, suffix, stored):
    data = cv2.imencode(suffix, stored)[1].tobytes()
    assert error_of(decode_message(SimpleNamespace(format=form, data=data))) <= 5


def test_a_bayer_image_that_was_converted_to_grey_is_not_demosaiced_again():
    grey = np.random.default_rng(0).integers(0, 255, (32, 48), np.uint8)
    data = cv2.imencode(".png", grey)[1].tobytes()
    message = SimpleNamespace(format="bayer_rggb8; jpeg compressed mono8", data=data)
    assert np.array_equal(decode_message(message), np.dstack([grey] * 3))


@pytest.mark.parametrize("padding", [0, 6])
def test_nv24_has_a_chroma_pair_for_each_pixel(padding):
    to_yuv = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
    yuv = (RGB @ np.transpose(to_yuv) + [16, 128, 128]).round().astype(np.uint8)
    yuv, (height, width, _) = np.pad(yuv, [(0, 0), (0, padding), (0, 0)]), RGB.shape
    data = yuv[..., 0].tobytes() + yuv[..., 1:].tobytes()
    fields = {"width": width, "height": height, "step": width + padding, "encoding": "nv24"}
    assert np.abs(decode_message(SimpleNamespace(**fields, data=data)) - RGB.astype(int)).max() <= 3
    with pytest.raises(FrameError, match="needs"):
        decode_message(SimpleNamespace(**fields, data=data[1:]))


@pytest.mark.parametrize("data", [b"", b"\x20\0\0\0\x20\0\0\0\0\x20\0\0\0\5\0\0\0mono8junk"])
def test_a_broken_zstd_message_is_a_broken_frame(data):
    with pytest.raises(FrameError, match="zstd image is corrupt"):
        decode_message(SimpleNamespace(format="zstd", data=data))
