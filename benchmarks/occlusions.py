"""Dirt, a wiper, glare, fog and bad exposure, drawn over a frame to test the visibility check.

Each function takes a uint8 RGB frame, a box in pixels and a seeded generator, and returns a new
frame. `mud`, `wiper` and `glare` leave nothing of what was in the box. `fog`, `overexposed` and
`night` change the whole frame and do not use the box.

This file shares no code with the training, so that a model cannot have learned these very shapes.
"""

import cv2
import numpy as np

FOG_CONTRAST, OVEREXPOSURE, NIGHT_NOISE_SIGMA = 0.1, 6, 25
_MUD_COLOURS = [(46, 34, 24), (88, 64, 40), (128, 102, 70), (150, 136, 114), (72, 70, 64)]
_LIGHT_COLOURS = [(1.0, 0.86, 0.62), (1.0, 0.96, 0.86), (0.80, 0.90, 1.0), (1.0, 0.70, 0.42)]


def mud(rgb, box_xyxy, rng):
    """A splash of wet or dried mud, with droplets, runs and a film, more or less out of focus."""
    width = rgb.shape[1]
    shape = np.zeros(rgb.shape[:2], np.uint8)
    centre, half = _centre_and_half_size(box_xyxy)
    blur_px = width * _log_uniform(rng, 0.0015, 0.012)
    spare = width * _log_uniform(rng, 0.015, 0.11)
    radii = half * 2**0.5 + 3 * blur_px + spare * rng.uniform(0.6, 1.4, 2)
    middle = centre + rng.uniform(-0.35, 0.35, 2) * spare
    _draw_blob(shape, middle, radii, rng)
    for _ in range(rng.integers(0, 4)):
        _draw_blob(
            shape, middle + rng.normal(0, 0.8, 2) * radii, radii * rng.uniform(0.2, 0.5), rng
        )
    for _ in range(rng.integers(5, 70)):
        size = width * _log_uniform(rng, 0.002, 0.014) * rng.uniform(0.7, 1.3, 2)
        _draw_blob(shape, middle + rng.normal(0, 1.4, 2) * radii, size, rng)
    for _ in range(rng.integers(0, 4)):
        top = middle + np.array([rng.uniform(-0.7, 0.7) * radii[0], 0])
        end = top + np.array([rng.normal(0, 0.1), rng.uniform(1.3, 2.6)]) * radii[1]
        thickness = max(1, round(width * rng.uniform(0.005, 0.016)))
        cv2.line(shape, _point(top), _point(end), 255, thickness)
        cv2.circle(shape, _point(end), round(0.7 * thickness), 255, cv2.FILLED)

    cover = _covering(_blurred(shape / np.float32(255), blur_px), box_xyxy, blur_px)
    grain = _blurred(_clouds(rgb.shape[:2], rng, cells=14, octaves=5), blur_px / 2)
    # Light passes through the thin rim, which is therefore paler than the middle.
    thickness = _blurred(cover, 0.3 * radii.min())
    shade = (1.25 - rng.uniform(0.1, 0.7) * thickness) * (1 + rng.uniform(0.04, 0.2) * grain)
    colour = np.float32(_MUD_COLOURS[rng.integers(len(_MUD_COLOURS))]) * rng.uniform(0.94, 1.06, 3)
    colour = np.float32(colour * np.clip(rgb.mean() / 115, 0.3, 1.15))
    film = rng.uniform(0, 0.7) * _blurred(cover, 0.6 * radii.mean()) * (1 + 0.3 * grain)
    behind = _mixed(
        np.float32(rgb), 0.6 * _blurred(np.float32(rgb), width / 200) + 0.5 * colour, film
    )
    return _exposed(_mixed(behind, shade[..., None] * colour, cover), cover, rng)


def wiper(rgb, box_xyxy, rng):
    """A blade and its arm in mid-stroke, blurred by their motion about a pivot below the frame."""
    height, width = rgb.shape[:2]
    centre, half = _centre_and_half_size(box_xyxy)
    lean = rng.uniform(-1.2, 1.2)
    axis = np.float32([np.sin(lean), -np.cos(lean)])
    x, y = _offsets(rgb, centre)
    along, sideways = x * axis[0] + y * axis[1], y * axis[0] - x * axis[1]
    across = sideways + np.float32(rng.uniform(-0.12, 0.12) / width) * along**2
    reach_along, reach_across = half @ np.abs(axis), half @ np.abs(axis[::-1])
    spare = width * _log_uniform(rng, 0.01, 0.05)
    across = across + np.float32(rng.uniform(-0.5, 0.5) * spare)
    pivot_px = (height - centre[1]) / np.cos(lean) + rng.uniform(0.3, 0.8) * width
    focus_px = width * _log_uniform(rng, 0.002, 0.012)
    swept_px = width * rng.uniform(0, 0.03)
    soft = np.float32(focus_px) + np.float32(swept_px) * np.clip(1 + along / pivot_px, 0, 2)
    half_width = float(reach_across + spare + focus_px + swept_px)
    tip = float(reach_along + rng.uniform(0.1, 0.7) * width)
    blade = _step(half_width - np.abs(across), soft) * _step(tip - along, soft)

    joint = float(rng.uniform(-0.1, 0.1) * width)
    slope = float(rng.choice([-1, 1]) * rng.uniform(0.12, 0.35))
    off_arm = np.abs(across - slope * (joint - along))
    arm = _step(float(width * rng.uniform(0.008, 0.022)) - off_arm, soft) * _step(
        joint - along, soft
    )
    cover = _covering(np.maximum(blade, arm), box_xyxy, focus_px)

    # The spine of the blade reflects the sky, and water is pushed ahead of its edge.
    spine = (across - float(rng.uniform(-0.7, 0.7) * half_width)) / (0.12 * half_width + soft)
    gloss = np.exp(-(spine**2)) * (1 + 0.3 * _clouds((height, width), rng, cells=4, octaves=2))
    level = (rng.uniform(8, 48) + rng.uniform(0, 50) * gloss) * min(1.1, rgb.mean() / 110)
    rubber = level[..., None] * np.float32(rng.uniform((0.9, 0.96, 1), (1.02, 1, 1.15)))
    water = rng.uniform(0, 1) * np.exp(-((across / (1.5 * half_width) - 1) ** 2)) * (along < tip)
    wet = _blurred(np.float32(rgb), width / 250) + 8
    behind = _mixed(np.float32(rgb), wet, _blurred(np.float32(water), width / 100))
    return _exposed(_mixed(behind, rubber, cover), cover, rng)


def glare(rgb, box_xyxy, rng):
    """A low sun or a headlamp: a saturated core with bloom, rays, lens ghosts and a veil."""
    height, width = rgb.shape[:2]
    centre, half = _centre_and_half_size(box_xyxy)
    spare = width * _log_uniform(rng, 0.015, 0.12)
    source = centre + rng.uniform((-0.6, -1), (0.6, 0.3)) * spare
    stretch = np.float32([1, 1] if rng.random() < 0.5 else rng.uniform(0.75, 1.4, 2))
    core_px = float(np.linalg.norm((np.abs(source - centre) + half + 1) / stretch) + spare / 2)
    x, y = _offsets(rgb, source)
    distance = np.hypot(x / stretch[0], y / stretch[1]) / core_px + 1e-3
    bloom = np.minimum(distance ** -float(rng.uniform(2, 4.5)), 4)

    bins = 720
    spikes = np.zeros(bins, np.float32)
    np.add.at(spikes, rng.integers(bins, size=150), rng.uniform(0, 0.5, 150))
    blades = int(rng.choice([4, 6, 8, 14]))
    spikes[(rng.integers(bins) + np.arange(blades) * bins // blades) % bins] += rng.uniform(0, 4)
    spikes = cv2.GaussianBlur(np.tile(spikes, 3)[None], (0, 0), rng.uniform(1.5, 5))[0]
    angle = (np.arctan2(y, x) / (2 * np.pi) + 1.5) * bins
    rays = np.interp(angle, np.arange(3 * bins), spikes).astype(np.float32)
    light = bloom + rng.uniform(0.3, 1.6) * rays * np.exp(-distance / rng.uniform(1, 2.5))
    light += rng.uniform(0, 0.22) * np.exp(-distance / 6)
    if rng.random() < 0.4:  # Wiper marks on the windscreen draw the light out into one streak.
        turn = rng.uniform(0, np.pi)
        off_streak = (x * np.cos(turn) + y * np.sin(turn)) / (0.3 * core_px)
        light += np.float32(0.7 * np.exp(-(off_streak**2) - distance / 4))

    ghosts = np.zeros((height, width, 3), np.float32)
    for _ in range(rng.integers(0, 5)):
        place = source + (np.array([width, height]) / 2 - source) * rng.uniform(0.6, 3)
        radius = round(width * rng.uniform(0.01, 0.05))
        cv2.circle(ghosts, _point(place), radius, rng.uniform(0, 0.12, 3).tolist(), cv2.FILLED)
    tint = np.float32(_LIGHT_COLOURS[rng.integers(len(_LIGHT_COLOURS))])
    added = light[..., None] * tint / tint.min() + _blurred(ghosts, width / 400)
    linear = (np.float32(rgb) / 255) ** 2.2 * np.float32(rng.uniform(0.55, 1)) + added
    return _pixels(255 * np.minimum(linear, 1) ** (1 / 2.2))


def fog(rgb, box_xyxy, rng):
    """Pale air that leaves a tenth of the contrast."""
    air = rng.uniform(150, 215) * rng.uniform((0.96, 0.99, 0.99), (1.01, 1.01, 1.05))
    return _pixels(FOG_CONTRAST * np.float32(rgb) + (1 - FOG_CONTRAST) * np.float32(air))


def overexposed(rgb, box_xyxy, rng):
    """Six times the pixel values, clipped, as at the exit of a tunnel."""
    return _pixels(OVEREXPOSURE * np.float32(rgb))


def night(rgb, box_xyxy, rng):
    """A twentieth to a seventh of the pixel values, under the noise of a sensor at full gain."""
    noise = NIGHT_NOISE_SIGMA * rng.standard_normal(rgb.shape, np.float32)
    return _pixels(np.float32(rgb) * rng.uniform(1 / 20, 1 / 7) + noise)


def _centre_and_half_size(box_xyxy):
    low, high = np.asarray(box_xyxy, float).reshape(2, 2)
    return (low + high) / 2, (high - low) / 2


def _offsets(rgb, origin_xy):
    """Each pixel's x and y from the origin, as arrays that broadcast to the frame."""
    y, x = np.ogrid[: rgb.shape[0], : rgb.shape[1]]
    return np.float32(x + 0.5 - origin_xy[0]), np.float32(y + 0.5 - origin_xy[1])


def _point(xy):
    return round(float(xy[0])), round(float(xy[1]))


def _log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _step(inside_px, soft_px):
    """A smooth edge: 0 at `soft_px` outside it, and 1 at `soft_px` inside."""
    share = np.clip(0.5 + inside_px / (2 * soft_px), 0, 1)
    return share**2 * (3 - 2 * share)


def _draw_blob(canvas, centre, radii, rng):
    """Fills a ragged outline that contains the ellipse with these radii."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    orders = np.arange(2, 24)[:, None]
    sizes = rng.normal(0, 0.22, orders.shape) / orders ** rng.uniform(0.6, 1.2)
    waves = (sizes * np.cos(orders * angles + rng.uniform(0, 2 * np.pi, orders.shape))).sum(0)
    reach = np.exp(waves - waves.min()) ** 0.7
    outline = centre + reach[:, None] * radii * np.stack([np.cos(angles), np.sin(angles)], 1)
    cv2.fillPoly(canvas, [outline.round().astype(np.int32)], 255)


def _clouds(shape, rng, cells, octaves):
    """Fractal noise with a standard deviation near 1, and `cells` blotches across the frame."""
    total = np.zeros(shape, np.float32)
    for octave in range(octaves):
        columns = cells * 2**octave
        grid = rng.standard_normal((max(2, columns * shape[0] // shape[1]), columns), np.float32)
        total += 0.65**octave * cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return total


def _blurred(image, sigma_px):
    """A Gaussian blur. A wide one is made on a smaller copy, which is far quicker."""
    shrink = max(1.0, float(sigma_px) / 3)
    small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma_px / shrink), image.shape[1::-1])


def _covering(cover, box_xyxy, soft_px):
    """The opacity, raised to exactly 1 all over the box."""
    centre, half = _centre_and_half_size(box_xyxy)
    x, y = _offsets(cover, centre)
    outside = np.hypot(np.maximum(abs(x) - half[0] - 1, 0), np.maximum(abs(y) - half[1] - 1, 0))
    return np.float32(np.maximum(cover, _step(soft_px - outside, soft_px)))


def _mixed(behind, front, opacity):
    opacity = np.float32(np.clip(opacity, 0, 1))[..., None]
    return behind * (1 - opacity) + np.float32(front) * opacity


def _exposed(image, cover, rng):
    """Adds sensor noise to what was drawn, which would otherwise be cleaner than any picture."""
    noise = rng.standard_normal(cover.shape, np.float32) * np.float32(rng.uniform(0.5, 2.5))
    return _pixels(image + (noise * cover)[..., None])


def _pixels(image):
    return np.clip(image, 0, 255).round().astype(np.uint8)
