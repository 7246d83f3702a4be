"""Blind pictures, and frozen and live feeds. The road classifier's fit uses other code."""

import io

import av
import cv2
import numpy as np

from ovood_ros.frames import Fault

# Each codec's name, options, and bits a pixel and frame; 0 leaves the rate to its options.
CODECS = {
    "none": None,
    "JPEG": ("mjpeg", {"qmin": "4", "qmax": "4"}, 1.0),
    "MJPEG, 1 bit a pixel": ("mjpeg", {}, 1.0),
    "H.264, CRF 18": ("libx264", {"crf": "18", "preset": "veryfast", "g": "60"}, 0),
    "H.264, CRF 23": ("libx264", {"crf": "23", "preset": "veryfast"}, 0),
    "H.264, 0.2 bit a pixel": ("libx264", {"preset": "veryfast", "g": "10", "bf": "0"}, 0.2),
    "H.264, 0.15 bit a pixel, B-frames": ("libx264", {"preset": "veryfast", "g": "25"}, 0.15),
    "H.264, key frames only, 0.9 bit a pixel": ("libx264", {"preset": "veryfast", "g": "1"}, 0.9),
    "H.264, 0.5 bit a pixel": ("libx264", {"preset": "superfast", "tune": "zerolatency"}, 0.5),
    "H.265, CRF 28": (
        "libx265",
        {"preset": "ultrafast", "x265-params": "log-level=none:keyint=20:pools=1"},
        0,
    ),
}


def through(codec, frames, rate_hz):
    if CODECS[codec] is None:
        return frames
    name, options, bits = CODECS[codec]
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as video:
        stream = video.add_stream(name, rate_hz, options=options)
        context = stream.codec_context
        context.height, context.width, _ = frames[0].shape
        context.pix_fmt = "yuvj420p" if name == "mjpeg" else "yuv420p"
        context.bit_rate = round(bits * rate_hz * context.width * context.height)
        context.thread_count = 1
        for rgb in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        video.mux(stream.encode(None))
    file.seek(0)
    with av.open(file) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def noisy(rgb, sigma, seed=0):
    noise = np.random.default_rng(seed).standard_normal(rgb.shape[:2], np.float32)[..., None]
    return (rgb + sigma * noise).round().clip(0, 255).astype(np.uint8)


def captioned(rgb, text, place_xy=(0.02, 0.06), size=1.0):
    height, width = rgb.shape[:2]
    corner, scale = (int(place_xy[0] * width), int(place_xy[1] * height)), size * height / 720
    return cv2.putText(rgb.copy(), text, corner, 0, scale, (255, 255, 255), 1 + int(scale))


def frozen_feeds(rgb, count, rate_hz):
    """The last `count` frames of each are frozen."""

    def clock(index, *place):
        return captioned(rgb, f"2027-01-02 14:48:{58.5 + index / rate_hz:06.3f}", *place)

    def barred(index):
        picture, left = rgb.copy(), 7 * index % rgb.shape[1]
        picture[:, left : left + rgb.shape[1] // 100] = 255
        return picture

    sky = len(rgb) // 3
    buffers = [np.roll(noisy(rgb, 2, seed), 4 * seed, axis=1) for seed in range(4)]
    return {
        "one picture": [rgb] * count,
        "after a drive": [np.roll(rgb, 6 * max(6 - n, 0), axis=1) for n in range(count + 6)],
        "a clock in the corner": [clock(index) for index in range(count)],
        "a large clock in the middle": [clock(index, (0.1, 0.55), 2.5) for index in range(count)],
        "a sweeping bar": [barred(index) for index in range(count)],
        "only the sky updates": [
            np.vstack([np.roll(rgb[:sky], 8 * index, axis=1), rgb[sky:]]) for index in range(count)
        ],
        "two buffers in turn": [buffers[index % 2] for index in range(count)],
        "four buffers in turn": [buffers[index % 4] for index in range(count)],
    }


def standing(rgb, count, sigma):
    """A live camera that sees nothing move."""
    return [noisy(rgb, sigma, seed) for seed in range(count)]


def _lower_part(rgb, share, filling):
    torn, first = rgb.copy(), int((1 - share) * len(rgb))
    torn[first:] = filling if np.ndim(filling) < 3 else filling[first:]
    return torn


def no_pictures(street):
    """What no camera has seen, and the fault that needs no model to find."""
    height, width = street.shape[:2]
    plain = lambda *colour: np.full_like(street, colour)  # noqa: E731
    snow = np.random.default_rng(0).integers(0, 256, street.shape, np.uint8)
    bands = plain(40) + (np.arange(height) // 32 * 37 % 70).astype(np.uint8)[:, None, None]
    bars = 191 * np.uint8([[[c >> 1 & 1, c >> 2 & 1, c & 1] for c in range(7, 0, -1)]])
    bars = cv2.resize(bars, (width, height), interpolation=cv2.INTER_NEAREST)
    return {
        "black with a clock": (captioned(plain(8), "14:48:00 CAM1", size=2), Fault.BLACK),
        "no signal": (captioned(plain(0, 0, 200), "NO SIGNAL", (0.3, 0.5), 3), Fault.BLANK),
        "snow": (snow, Fault.NOISE),
        "a lens cap under high gain": (noisy(plain(40), 25), Fault.NOISE),
        "colour bars": (_lower_part(bars, 0.25, bars[:, ::-1] // 2), Fault.TEST_PATTERN),
        "a green tear": (_lower_part(street, 0.15, (0, 135, 0)), Fault.TORN),
        "a grey tear": (_lower_part(street, 0.3, 128), Fault.TORN),
        "a dark grey tear": (_lower_part(street, 0.45, 90), Fault.TORN),
        "a black tear": (_lower_part(street, 0.45, 0), Fault.TORN),
        "a tear in streaks": (_lower_part(street, 0.4, street[int(0.6 * height)]), Fault.TORN),
        "a tear in bands": (_lower_part(street, 0.5, bands), Fault.TORN),
        "a tear of noise": (_lower_part(street, 0.25, snow), Fault.TORN),
    }


def no_roads(street):
    """What a working camera has seen, with no road in it. The road must be in the lower half."""
    height, width = street.shape[:2]
    grain = noisy(np.full_like(street, 128), 60, seed=1).astype(np.float32) - 128
    light = np.linspace(0.7, 1.1, width)[:, None]
    plaster = noisy(light * (150 + cv2.GaussianBlur(grain, (0, 0), 1.5)), 1)
    bricks = noisy(plaster * np.float32([1, 0.55, 0.45]), 3)
    for row, top in enumerate(range(0, height, 40)):
        bricks[top : top + 5] = 190
        bricks[top : top + 40, (np.arange(width) + 60 * row) % 120 < 5] = 190
    return {
        "plaster": plaster,
        "bricks": noisy(bricks, 2),
        "sky and trees": street[: height // 2].copy(),
        "colour planes read as pixels": street.transpose(2, 0, 1).reshape(street.shape).copy(),
        "upside down": street[::-1, ::-1].copy(),
        "on its side": np.rot90(street).copy(),
    }
