import math
from dataclasses import replace

import numpy as np
import pytest

from bag_tools.synthetic.drive import Drive
from bag_tools.synthetic.rendering import frames
from ovood_ros.config.vehicle import MountConfig
from ovood_ros.frames import Frame
from ovood_ros.tracking.camera_motion import CameraMotion
from ovood_ros.tracking.pitch import PitchFilter

SOURCES = {
    "tf": lambda moment: {"mount": moment.true_mount},
    "odometry": lambda moment: {"mount": moment.mount, "odometry": moment.odometry},
    "picture": lambda moment: {
        "mount": moment.mount,
        "odometry": replace(moment.odometry, pitch_rad=0),
    },
}


@pytest.fixture(scope="module")
def pitching():
    return list(frames(Drive(None, duration_s=3, pitching_deg=1.5, pitching_phase_rad=1)))


def errors_and_sigmas_deg(rendered, inputs, config=None):
    config = config or MountConfig()
    motion, rows = CameraMotion.of(config), []
    for rgb, moment in rendered:
        frame = Frame(rgb, moment.stamp_ns, moment.calibration, **inputs(moment))
        ground, _ = motion.update(frame, config, 0.5)
        rows.append((ground.mount.pitch_rad - moment.true_mount.pitch_rad, ground.pitch_sigma_rad))
    return *np.degrees(rows).T, motion.pitch_source


@pytest.mark.parametrize("source", SOURCES)
def test_the_pitch_follows_the_body_and_its_sigma_covers_the_error(pitching, source):
    errors, sigmas, used = errors_and_sigmas_deg(pitching, SOURCES[source])
    assert used == source
    assert np.abs(errors[10:]).max() < 0.3
    assert (np.abs(errors) < 2 * sigmas)[2:].all()


def test_a_picture_that_shows_nothing_leaves_the_mount_s_pitch_and_its_doubt(pitching):
    blank = [(np.zeros_like(rgb), moment) for rgb, moment in pitching]
    errors, sigmas, _ = errors_and_sigmas_deg(blank, SOURCES["picture"])
    assert errors == pytest.approx([-math.degrees(m.odometry.pitch_rad) for _, m in blank])
    assert sigmas == pytest.approx(0.5)


def test_a_body_that_never_pitches_is_not_followed(pitching):
    errors, *_ = errors_and_sigmas_deg(pitching, SOURCES["picture"], MountConfig(pitch_sigma_deg=0))
    assert errors == pytest.approx([-math.degrees(m.odometry.pitch_rad) for _, m in pitching])


def test_a_mount_that_is_corrected_once_does_not_end_the_following(pitching):
    def corrected(moment):
        wrong = replace(moment.mount, pitch_rad=0.1)
        return {"mount": moment.mount if moment.time_s else wrong}

    errors, _, used = errors_and_sigmas_deg(pitching, corrected)
    assert used == "picture" and np.abs(errors[-5:]).max() < 0.5


def test_a_trace_of_pitch_in_odometry_or_tf_does_not_switch_off_the_picture(pitching):
    def nearly_planar(moment):
        mount = replace(moment.mount, pitch_rad=moment.mount.pitch_rad + 1e-4 * moment.time_s)
        return {"mount": mount, "odometry": replace(moment.odometry, pitch_rad=moment.time_s / 500)}

    errors, _, used = errors_and_sigmas_deg(pitching, nearly_planar)
    assert used == "picture" and np.abs(errors[10:]).max() < 0.3


@pytest.mark.parametrize("dive_deg", [0, 0.5, 1.5])
def test_the_dive_under_braking_is_learned_and_lasts_as_long_as_the_braking(dive_deg):
    pitch, random = PitchFilter(math.radians(0.5)), np.random.default_rng(0)
    braking = np.repeat([0, 0.5, 1, 0.5, 0], [30, 1, 30, 1, 20])
    true_deg = dive_deg * np.convolve(braking, [0.5, 0.5])[:-1]
    slowed_mps = 0.4 * braking + np.diff(random.normal(0, 0.02, len(braking) + 1))
    for true, change, slowed in zip(
        true_deg, np.diff(true_deg, prepend=0), slowed_mps, strict=True
    ):
        pitch.update(math.radians(change), math.radians(0.03), 0.1, slowed)
        assert math.degrees(pitch.pitch_rad) == pytest.approx(true, abs=0.1 + dive_deg / 5)


def test_a_long_dive_that_is_taken_for_a_grade_stays_in_the_doubt():
    pitch, dive_rad = PitchFilter(math.radians(0.5)), math.radians(1.2)
    for change_rad in [0] * 20 + [dive_rad / 3] * 3 + [0] * 20:
        pitch.update(change_rad, math.radians(0.03), 0.1)
    assert dive_rad / 3 < dive_rad - pitch.pitch_rad < 2 * pitch.grade_rad


def test_a_hill_is_no_lasting_pitch():
    pitch = PitchFilter(math.radians(0.5))
    for change_deg in [0.1] * 40 + [0] * 60:
        pitch.update(math.radians(change_deg), math.radians(0.03), 0.1)
    assert abs(math.degrees(pitch.pitch_rad)) < 0.2
