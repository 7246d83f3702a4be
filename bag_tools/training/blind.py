"""Generates pictures that show no road, and the odd cameras that still show one.

Each generator takes a real street frame, which it may ignore, and returns a picture of its size.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ovood_ros.detections import Floats, Pixels
from ovood_ros.wire.images import encode_jpeg

WORDS = ("NO SIGNAL", "VIDEO LOSS", "Connecting...", "CAM 1", "2026-03-14 09:26:53", "ERROR 12")
LOWEST_COVER = 0.42
"""A street frame must show no road above this share of its height."""


def _pixels(values: Any) -> Pixels:
    return np.ascontiguousarray(np.clip(values, 0, 255), np.uint8)


def _colour(random: Generator) -> Floats:
    """Returns a random colour, from grey to fully saturated."""
    grey = random.uniform(0, 255)
    return np.asarray(grey + random.random() ** 2 * (random.uniform(0, 255, 3) - grey))


def _field(shape: tuple[int, ...], size_xy: Any, random: Generator) -> Floats:
    """(height, width, 1) of smooth noise with a spread of about 1, in blobs of this size."""
    columns, rows = np.maximum(np.divide(shape[1::-1], size_xy), 2).astype(int)
    coarse = random.standard_normal((rows, columns), np.float32)
    smooth = cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth, np.float32)[..., None]


def _with_text(rgb: Pixels, height_share: float, largest: float, random: Generator) -> Pixels:
    height, width = rgb.shape[:2]
    corner = int(random.uniform(0, 0.5) * width), int(height_share * height)
    scale = random.uniform(0.4, largest)
    text, font = WORDS[random.integers(len(WORDS))], int(random.integers(5))
    colour = (255, 255, 255) if random.random() < 0.6 else _colour(random).tolist()
    return _pixels(cv2.putText(rgb.copy(), text, corner, font, scale, colour, 1 + int(scale)))


def screen(street: Pixels, random: Generator) -> Pixels:
    """What a frame grabber shows without a camera: a plain or graded colour, and some words."""
    grade = np.linspace(0, random.integers(2), len(street))[:, None, None]
    first, second = _colour(random), _colour(random)
    rgb = _pixels(np.broadcast_to(first + grade * (second - first), street.shape))
    for _ in range(random.integers(6)):
        rgb = _with_text(rgb, random.uniform(0.1, 1), 2.5, random)
    return rgb


def card(street: Pixels, random: Generator) -> Pixels:
    """A test card: bars, checkers and circles."""
    height, width = street.shape[:2]
    bands = []
    for _ in range(random.integers(1, 4)):
        shape: Any = random.choice([1, 1, 4, 9]), random.integers(2, 17), random.choice([1, 3])
        levels = random.choice([2, 2, 8])
        cells = random.integers(levels, size=shape) * random.uniform(170, 255) / (levels - 1)
        cells = _pixels(np.broadcast_to(cells, (*shape[:2], 3)))
        method = cv2.INTER_NEAREST if random.random() < 0.8 else cv2.INTER_LINEAR
        size_wh = width, int(random.integers(40, 300))
        bands.append(cv2.resize(cells, size_wh, interpolation=method))
    rgb = cv2.resize(np.vstack(bands), (width, height), interpolation=cv2.INTER_NEAREST)
    for _ in range(random.integers(3)):
        radius, line = int(random.integers(20, height // 2)), int(random.choice([-1, 2, 5]))
        cv2.circle(rgb, (width // 2, height // 2), radius, _colour(random).tolist(), line)
    return _pixels(rgb)


def noise(street: Pixels, random: Generator) -> Pixels:
    """From a detuned receiver to a lens cap under high gain, with its banding and its glow."""
    grain = 2 ** random.uniform(0, 3)
    planes = [_field(street.shape, grain, random) for _ in range(random.choice([1, 3]))]
    values = np.dstack(planes) + random.uniform(0, 0.7) * _field(street.shape, (1e4, 1), random)
    glow = random.uniform(0, 25) * _field(street.shape, 400, random)
    return _pixels(random.uniform(0.1, 1) * _colour(random) + glow + random.uniform(3, 70) * values)


def wall(street: Pixels, random: Generator) -> Pixels:
    """Plaster, concrete or cloth, and with joints bricks, tiles or planks, in uneven light."""
    shape, roughness = street.shape, random.uniform(-0.2, 0.8)
    stretch = np.exp(random.normal(0, 0.7) * np.array([1, -1]))
    sizes = 1.5 * 2.0 ** np.arange(8)
    layers = [size**roughness * _field(shape, size * stretch, random) for size in sizes]
    texture = np.sum(layers, axis=0)
    colour = 40 + 0.75 * _colour(random)
    values = colour * (1 + random.uniform(0.02, 0.3) * texture / texture.std())
    if random.random() < 0.5:
        y, x = np.indices(shape[:2])
        wide, tall = (2 ** random.uniform((4.5, 4), (9, 7))).astype(int)
        if random.random() < 0.25:
            wide, tall = tall, 10 * wide
        x = x + random.integers(2) * (y // tall % 2) * wide // 2
        values *= random.normal(1, 0.1, (64, 64, 1))[y // tall % 64, x // wide % 64]
        joint = random.integers(1, 6)
        values[(x % wide < joint) | (y % tall < joint)] = random.uniform(20, 220)
    return _pixels(values * (1 + random.uniform(0, 0.2) * _field(shape, 350, random)))


def above_the_road(street: Pixels, random: Generator) -> Pixels:
    """A camera that has tipped up sees sky, trees or a house."""
    height, width = street.shape[:2]
    share = random.uniform(0.12, LOWEST_COVER)
    left, top = (random.uniform(0, (1 - share, LOWEST_COVER - share)) * (width, height)).astype(int)
    crop = street[top : top + int(share * height), left : left + int(share * width)]
    return _pixels(cv2.resize(crop, (width, height), interpolation=cv2.INTER_CUBIC))


def covered(street: Pixels, random: Generator) -> Pixels:
    """Mud, a tarpaulin or a wall hides all of the road, and leaves some of what is above it."""
    waves = random.uniform(0, 0.05) * _field(street.shape, 120, random)
    edge = random.uniform(0.1, LOWEST_COVER) + waves
    below = np.linspace(0, 1, len(street))[:, None, None] - edge
    cover = np.clip(below / random.uniform(0.002, 0.08), 0, 1)
    filling = (wall, wall, noise, screen)[random.integers(4)](street, random)
    return _pixels(street * (1 - cover) + filling * cover)


def garbled(street: Pixels, random: Generator) -> Pixels:
    """The frame's bytes, read with a wrong row length, out of order, or without decoding."""
    height, width = street.shape[:2]
    kind = random.integers(3)
    if kind == 0:
        stride = 3 * width + random.choice([-1, 1]) * int(2 ** random.uniform(1.6, 8.6))
        starts = stride * np.arange(height)[:, None]
        return _pixels(
            street.take(starts + np.arange(3 * width), mode="wrap").reshape(street.shape)
        )
    if kind == 1:
        side = random.choice([8, 16, 32])
        blocks = street.reshape(-1, side, width // side, side, 3).swapaxes(1, 2)
        mixed = random.permutation(blocks.reshape(-1, side, side, 3)).reshape(blocks.shape)
        return _pixels(mixed.swapaxes(1, 2).reshape(street.shape))
    data = np.frombuffer(encode_jpeg(street, 98).ljust(2 * width * height, b"\0"), np.uint8)
    pairs = data[: 2 * width * height].reshape(height, width, 2)
    return _pixels(cv2.cvtColor(pairs, cv2.COLOR_YUV2RGB_UYVY))


def misread(street: Pixels, random: Generator) -> Pixels:
    """The street can be made out, but not where it is: a wrong layout, or lost synchronisation."""
    height, width = street.shape[:2]
    kind = random.integers(4)
    if kind == 0:
        return _pixels(street.transpose(2, 0, 1).reshape(street.shape))
    if kind == 1:
        return _pixels(np.roll(street, int(random.uniform(0.35, 0.65) * height), axis=0))
    if kind == 2:
        yuyv = cv2.cvtColor(street, cv2.COLOR_RGB2YUV_YUY2)
        return _pixels(cv2.cvtColor(yuyv, cv2.COLOR_YUV2RGB_UYVY))
    bands = _pixels([[_colour(random)] for _ in range(random.integers(3, 20))])
    first = int(random.uniform(0.2, 0.55) * height)
    filling = cv2.resize(bands, (width, height - first), interpolation=cv2.INTER_NEAREST)
    return _pixels(np.vstack([street[:first], filling]))


def turned_over(street: Pixels, random: Generator) -> Pixels:
    height, width = street.shape[:2]
    turned = np.rot90(street, random.choice([1, 2, 2, 3]))
    if len(turned) != height and random.random() < 0.5:
        return _pixels(turned)
    return _pixels(cv2.resize(_pixels(turned), (width, height), interpolation=cv2.INTER_AREA))


BLIND: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    kind.__name__: kind
    for kind in (screen, card, noise, wall, above_the_road, covered, garbled, misread, turned_over)
}


def through_another_camera(street: Pixels, random: Generator) -> Pixels:
    """The road stays in view: grey, rolled, behind a bonnet or a clock, in a fisheye's circle."""
    height, width = street.shape[:2]
    y, x = np.ogrid[0 : 1 : height * 1j, -1 : 1 : width * 1j]
    rgb: Any = street.copy()
    if random.random() < 0.25:
        roll = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 8), 1)
        rgb = cv2.warpAffine(rgb, roll, (width, height), borderMode=cv2.BORDER_REFLECT)
    if random.random() < 0.3:
        bonnet = y > random.uniform(0.8, 0.95) + random.uniform(0, 0.15) * x**2
        rgb = np.where(bonnet[..., None], wall(street, random) >> int(random.integers(3)), rgb)
    if random.random() < 0.15:
        radius = random.uniform(1, 1.9)  # In halves of the short side.
        rgb[np.hypot(x * width, (2 * y - 1) * height) > radius * min(width, height)] = 0
    if random.random() < 0.08:
        rgb[: height // 9] = rgb[-height // 9 :] = 0
    if random.random() < 0.25:
        rgb = _with_text(rgb, random.choice([0.07, 0.97]), 0.9, random)
    if random.random() < 0.2:
        rgb = _pixels(rgb + random.uniform(1, 8) * _field(rgb.shape, 1, random))
    if random.random() < 0.15:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return _pixels(rgb)
