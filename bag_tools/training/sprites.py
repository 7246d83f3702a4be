"""Generated things to paste on a road: solids of no kind in particular, and flat marks.

A sprite is float32 (height, width, 4): RGB in 0..255, then opacity in 0..1.
"""

import colorsys
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ovood_ros.detections import Floats, Pixels

SIDE = 160


def _colour(random: Generator, dull: bool) -> Floats:
    if dull and random.random() < 0.25:
        hsv = (random.random(), random.uniform(0, 0.08), random.uniform(0.9, 1))
    elif dull:
        hsv = (random.uniform(0.04, 0.14), random.uniform(0, 0.45), random.uniform(0.15, 0.9))
    else:
        hsv = (random.random(), random.uniform(0.2, 0.9), random.uniform(0.25, 1))
    return np.array([255 * value for value in colorsys.hsv_to_rgb(*hsv)])


def _noise(random: Generator, cells: int) -> Any:
    coarse = random.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _hull(points: Floats) -> tuple[Floats, Floats]:
    hull = ConvexHull(points)
    return points[hull.simplices], hull.equations[:, :3]


def _ring(thickness: float) -> tuple[Floats, Floats]:
    around, across = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(0, 2 * np.pi, 9))
    outward = np.stack([np.cos(around), 0 * around, np.sin(around)], axis=-1)
    normals = outward * np.cos(across)[..., None] + np.sin(across)[..., None] * (0, 1, 0)
    grid = outward + thickness * np.sign(normals) * np.abs(normals) ** 0.8
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    return quads.reshape(-1, 4, 3), normals[:-1, :-1].reshape(-1, 3)


def _mesh(random: Generator, shape: str) -> tuple[Floats, Floats]:
    """Faces (F, corners, 3) and their normals (F, 3); y is up."""
    if shape == "ring":
        return _ring(random.uniform(0.28, 0.45))
    if shape == "block":
        points = np.array(np.meshgrid(*[[-1.0, 1.0]] * 3)).reshape(3, -1).T
    elif shape == "drum":
        angle = np.linspace(0, 2 * np.pi, 20, endpoint=False).repeat(2)
        points = np.stack([np.cos(angle), np.tile([-1, 1], 20), np.sin(angle)], axis=1)
    else:
        points = random.normal(size=(int(random.choice([14, 30, 120])), 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    stretch = np.exp(random.normal(0, 0.45 if shape == "block" else 0.3, 3))
    return _hull(points * stretch * ((1, 1.4, 1) if shape == "drum" else (1, 0.8, 1)))


def solid(random: Generator) -> Floats:
    """A lit and textured lump, block, drum or ring, seen from a little above."""
    shape = str(random.choice(["lump", "block", "drum", "ring"], p=[0.36, 0.36, 0.16, 0.12]))
    faces, normals = _mesh(random, shape)
    tipped = 90 * (shape in ("drum", "ring") and random.random() < 0.4)
    angles = [tipped, random.uniform(0, 360), random.uniform(4, 22)]
    turn = Rotation.from_euler("xyx", angles, degrees=True).as_matrix()
    faces, normals = faces @ turn.T, normals @ turn.T
    flat = faces[..., :2] * (1, -1)
    flat -= flat.min(axis=(0, 1))
    flat *= (SIDE - 1) / flat.max()
    light = np.array([random.uniform(-1, 1), 1, random.uniform(-0.2, 1)])
    ambient = random.uniform(0.3, 0.7)
    shades = ambient + (1.1 - ambient) * np.maximum(normals @ light / np.linalg.norm(light), 0)
    shading = np.zeros((SIDE, SIDE), np.float32)
    for face in np.argsort(faces[..., 2].mean(axis=1)):
        if normals[face, 2] > 0 or shape == "ring":
            cv2.fillConvexPoly(shading, np.round(flat[face]).astype(np.int32), (shades[face],))

    colour = _colour(random, dull=random.random() < (0.8 if shape == "lump" else 0.5))
    if shape == "ring" and random.random() < 0.8:
        colour = np.full(3, random.uniform(20, 60))
    paint = np.tile(colour.astype(np.float32), (SIDE, SIDE, 1))
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    pattern, pitch = random.random(), random.uniform(15, 60)
    if shape in ("block", "drum") and pattern < 0.2:
        paint[np.sin(pitch * (y + random.choice([0, 1]) * x)) > 0.3] = _colour(random, False)
    elif shape == "block" and pattern < 0.45:
        paint[(np.sin(pitch * x) > 0) & (np.sin(pitch * y) > 0)] *= 0.4
    elif shape != "ring" and pattern < 0.6:
        paint[_noise(random, 5) > 0.6] = _colour(random, random.random() < 0.5)
    grain = sum(_noise(random, cells) for cells in (4, 12, 40))
    rough = random.uniform(0.02, 0.14 if shape == "lump" else 0.06)
    sprite = np.dstack([paint * (shading * (1 + rough * grain))[..., None], shading > 0])
    if shape == "lump" or random.random() < 0.25:
        bend = random.uniform(1, 5)
        map_x, map_y = (SIDE * axis + bend * _noise(random, 7) for axis in (x, y))
        sprite = cv2.remap(sprite, map_x.astype("f4"), map_y.astype("f4"), cv2.INTER_NEAREST)
    return trimmed(sprite)


def contraption(random: Generator) -> Floats:
    """Several solids, some of them thin, stuck together: an outline with gaps and limbs."""
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)
    shared = solid(random)
    limbs = int(random.integers(0, 5))
    for number in range(limbs + int(random.integers(2, 5))):
        if number < limbs:
            size = random.uniform((0.04, 0.4), (0.12, 0.6))
            corner = np.array([random.uniform(0.15, 0.8), 1 - size[1]])
        else:
            size = random.uniform(0.5, 0.8, 2) if number == limbs else random.uniform(0.15, 0.5, 2)
            corner = (random.uniform(0.3, 0.7, 2) * (1, 0.9) - size / 2).clip(0, 1 - size)
        (x, y), (width, height) = (corner * SIDE).astype(int), (size * SIDE).astype(int)
        source = shared if random.random() < 0.6 else solid(random)
        part = cv2.resize(source, (width, height), interpolation=cv2.INTER_NEAREST)
        np.copyto(sprite[y : y + height, x : x + width], part, where=part[..., 3:] > 0)
    return trimmed(sprite)


def post(random: Generator) -> Floats:
    """A bollard, a marker post or a sign on a pole. None is a hazard."""
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)
    middle, signed = SIDE // 2, random.random() < 0.35
    half = int(random.uniform(2, 5) if signed else random.uniform(6, 16))
    shaft = sprite[:, middle - half : middle + half]
    shaft[:] = (*random.choice([25, 40, 110, 220]) * random.uniform(0.9, 1.1, 3), 1)
    if random.random() < 0.6:
        top = random.integers(4, 30)
        shaft[top : top + random.integers(6, 70), :, :3] = _colour(random, random.random() < 0.4)
    shaft[..., :3] *= np.linspace(random.uniform(0.6, 1.1), random.uniform(0.6, 1.1), 2 * half)[
        :, None
    ]
    if signed:
        corners, radius = int(random.choice([3, 4, 4, 20])), random.uniform(22, 45)
        angles = (np.arange(corners) + random.choice([0, 0.5])) * 2 * np.pi / corners
        outline = np.stack([np.sin(angles), -np.cos(angles)], axis=1) * radius
        for share in (1, 0.7, 0.3):
            face = (outline * share + (middle, radius)).astype(np.int32)
            cv2.fillConvexPoly(sprite, face, (*_colour(random, random.random() < 0.4), 1))
    return trimmed(sprite)


def mark(random: Generator) -> Floats:
    """Paint, a cover, a repair or a shadow, seen from straight above. None is a hazard."""
    shape = np.zeros((SIDE, SIDE), np.uint8)
    kind = random.choice(["dash", "arrow", "arrow", "letters", "cover", "grate", "stain", "crack"])
    middle, last = SIDE // 2, SIDE - 1
    if kind == "dash":
        shape[:, middle - random.integers(4, 16) : middle + 2] = 1
    elif kind == "arrow":
        wing, neck, stem = random.integers((20, 30, 4), (45, 80, 11))
        head = np.array([[middle, 0], [middle - wing, neck], [middle + wing, neck]])
        cv2.fillConvexPoly(shape, head, (1,))
        shape[neck:, middle - stem : middle + stem] = 1
    elif kind == "letters":
        text = "".join(random.choice(list("ABEHKLOSTUW0357"), 2))
        cv2.putText(shape, text, (0, 110), cv2.FONT_HERSHEY_SIMPLEX, 3.5, (1,), 12)
    elif kind == "cover":
        cv2.circle(shape, (middle, middle), middle - 1, (1,), -1)
    elif kind == "grate":
        shape[: random.integers(80, SIDE)] = 1
    elif kind == "stain":
        y, x = np.mgrid[:SIDE, :SIDE] / middle - 1
        shape[np.hypot(x, y) + 0.2 * _noise(random, int(random.integers(4, 16))) < 0.7] = 1
    else:
        path = np.stack([np.linspace(0, last, 12), middle + random.normal(0, 9, 12).cumsum()], 1)
        cv2.polylines(shape, [path.clip(0, last).astype(np.int32)], False, (1,), 4)
    shape[middle, middle] = 1
    if kind in ("dash", "arrow", "letters"):
        colour = (235, 235, 230) if random.random() < 0.8 else (230, 195, 70)
        opacity = np.clip(random.uniform(0.6, 1.2) + 0.2 * _noise(random, 30), 0.05, 1)
    else:
        colour = tuple(random.uniform(10, 90) * random.uniform(0.9, 1.1, 3))
        opacity = np.full(shape.shape, random.uniform(0.3, 0.85))
    paint = np.tile(np.array(colour, np.float32), (SIDE, SIDE, 1))
    if kind in ("cover", "grate"):
        bars = np.sin(np.arange(SIDE) * random.uniform(0.3, 0.7)) > 0
        paint[bars[:, None] & (bars if kind == "cover" else np.ones(SIDE, bool))] += 50
        rim = shape > cv2.erode(shape, np.ones((17, 17), np.uint8), borderValue=(0,))
        paint[rim] = random.uniform(40, 190)
    slant = random.uniform(-1, 1) * (kind != "cover")
    shear = np.array([[1, slant, max(0, -slant) * SIDE], [0, 1, 0]])
    sprite = np.dstack([paint, shape * opacity])
    return trimmed(cv2.warpAffine(sprite, shear, (2 * SIDE, SIDE), flags=cv2.INTER_NEAREST))


def cut_out(rgb: Pixels, mask: Any, box_xyxy: Floats) -> Floats:
    x1, y1, x2, y2 = np.round(box_xyxy).astype(int)
    return np.dstack([rgb[y1:y2, x1:x2], mask[y1:y2, x1:x2]]).astype(np.float32)


def trimmed(sprite: Any) -> Floats:
    x, y, width, height = cv2.boundingRect((sprite[..., 3] > 0).astype(np.uint8))
    return np.asarray(sprite[y : y + height, x : x + width], np.float32)
