from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tracks import GREY, Follower

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.detections import Detections
from ovood_ros.errors import InputError
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import extents_m

SIZE_WH = (1920, 1080)
LENSES = {
    "": [],
    "plumb_bob": [-0.3, 0.09, 0.001, -0.002, 0.0],
    "rational_polynomial": [0.4, -0.05, 0.0, 0.0, 0.0, 0.75, 0.0, 0.0],
    "equidistant": [0.05, -0.01, 0.0, 0.0],
}
LEVEL = MountConfig(height_m=1.5)


def info(model="", **fields):
    usual = {
        "width": 1920,
        "height": 1080,
        "distortion_model": model,
        "d": LENSES.get(model, [0.1]),
        "k": [1200, 0, 950, 0, 1210, 530, 0, 0, 1],
        "p": [1000, 0, 960, 0, 0, 1000, 540, 0, 0, 0, 1, 0],
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return SimpleNamespace(**{**usual, **fields})


def in_camera(ground_xz, mount):
    """Points on the road, given to the right and ahead, in the optical frame."""
    camera = Rotation.from_euler("XZ", [-mount.pitch_deg, mount.roll_deg], degrees=True)
    return camera.inv().apply(np.insert(np.array(ground_xz, float), 1, mount.height_m, axis=1))


def boxes_on(points, model=""):
    """Boxes that stand on the points, through the lens models' own formulas."""
    x, y = (points[:, :2] / points[:, 2:]).T
    r2, d = x * x + y * y, np.pad(np.array(LENSES[model], float), (0, 8))
    if model == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        factor = angle * np.polyval([*d[3::-1], 1], angle**2) / np.sqrt(r2)
    else:
        factor = np.polyval([d[4], d[1], d[0], 1], r2) / np.polyval([*d[7:4:-1], 1], r2)
    p1, p2 = d[2:4]
    u = 950.5 + 1200 * (x * factor + 2 * p1 * x * y + p2 * (r2 + 2 * x * x))
    v = 530.5 + 1210 * (y * factor + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y)
    return np.column_stack([u - 10, v - 20, u + 10, v])


def located(boxes, message=None, mount=LEVEL, size_wh=SIZE_WH):
    follow = Follower({f"mount.{key}": value for key, value in mount}, still=True)
    found = follow(
        Detections.of(boxes, [1] * len(boxes), ["thing"] * len(boxes)),
        rgb=GREY[: size_wh[1], : size_wh[0]],
        calibration=Calibration.from_message(message or info()),
    ).candidates
    return found.positions_m, found.covariances_m2


@pytest.mark.parametrize("model", LENSES)
@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(0, 0), (8, 3), (-2, -5)])
def test_positions_are_within_five_percent_up_to_fifty_metres(model, pitch_deg, roll_deg):
    mount = MountConfig(height_m=1.5, pitch_deg=pitch_deg, roll_deg=roll_deg)
    truth = in_camera([(s * z, z) for z in (5, 10, 25, 50) for s in (-0.7, 0.01, 0.3)], mount)
    for rounding, limit in ((3, 0.001), (0, 0.05)):
        positions, _ = located(boxes_on(truth, model).round(rounding), info(model), mount)
        errors = np.linalg.norm(positions - truth, axis=1) / np.linalg.norm(truth, axis=1)
        assert errors.max() < limit


def test_the_covariance_matches_the_scatter():
    random, truth = np.random.default_rng(0), np.array([3, 1.5, 15])
    true_mounts = [
        MountConfig(height_m=random.normal(1.5, 0.03), pitch_deg=random.normal(0, 0.54))
        for _ in range(1000)
    ]
    points = np.concatenate([in_camera([truth[::2]], mount) for mount in true_mounts])
    boxes = boxes_on(points) + np.tile(random.normal(0, (0.45, 1.4), (1000, 2)), 2)
    positions, covariances = located(boxes)
    errors = positions - truth
    assert np.sqrt(covariances[:, [0, 2], [0, 2]].mean(axis=0)) == pytest.approx(
        errors.std(axis=0)[::2], rel=0.1
    )
    assert (np.linalg.eigvalsh(covariances.astype(float)) > 0).all()


def test_an_object_cut_by_the_lower_edge_is_placed_with_more_doubt():
    _, covariances = located([(900, 900, 1000, 1060), (900, 900, 1000, 1080)])
    assert covariances[1, 2, 2] > 25 * covariances[0, 2, 2]


@pytest.mark.parametrize(
    ("box", "message", "size_wh"),
    [
        ((900, 300, 950, 400), info(), SIZE_WH),
        ((900, 500, 950, 532), info(), SIZE_WH),
        ((300, 300, 350, 400), info(), (640, 480)),
        ((0, 1000, 10, 1070), info("plumb_bob", d=[-0.9, 0, 0, 0, 0]), SIZE_WH),
    ],
    ids=["above the horizon", "at the horizon", "another shape", "outside the lens model"],
)
def test_a_position_is_never_invented(box, message, size_wh):
    positions, covariances = located([box], message, size_wh=size_wh)
    assert np.isnan(positions).all()
    assert np.isnan(covariances).all()


def test_scaled_binned_and_cropped_frames_give_the_same_position():
    box = np.array([[1000, 600, 1100, 700]])
    expected = pytest.approx(located(box)[0], rel=1e-5)
    assert located(box / 2, size_wh=(960, 540))[0] == expected
    roi = SimpleNamespace(x_offset=100, y_offset=200, width=1600, height=600)
    cropped = info(roi=roi, binning_x=2, binning_y=2)
    assert located((box - [100, 200] * 2) / 2, cropped, size_wh=(800, 300))[0] == expected


def test_camera_info_is_read_as_ros_defines_it():
    assert Calibration.from_message(info(k=[0] * 9)) is None
    rectified = Calibration.from_message(info("plumb_bob"), "/left/image_rect_color")
    assert rectified == Calibration(SIZE_WH, (1000, 1000), (960, 540))
    ros1 = {key.upper() if len(key) == 1 else key: value for key, value in vars(info()).items()}
    assert Calibration.from_message(SimpleNamespace(**ros1)) == Calibration.from_message(info())
    with pytest.raises(InputError, match="'omni'"):
        Calibration.from_message(info("omni"))


def test_a_located_box_has_a_size_in_metres():
    found = Detections.of([(890.5, 700, 1010.5, 712), (0, 0, 50, 50)], [1, 1], ["plank", "bird"])
    calibration = Calibration.from_message(info())
    found.positions_m[:], _ = located(found.boxes_xyxy)
    assert extents_m(found, calibration, SIZE_WH)[0] == pytest.approx([1, 0.1], rel=0.01)
