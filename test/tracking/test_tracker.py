import numpy as np
import pytest
from tracks import Follower, boxes

from ovood_ros.config.keys import changed
from ovood_ros.detections import NO_TRACK, Fate
from ovood_ros.tracking.tracker import MAX_TRACKS

BOX = (900, 600, 940, 630)
SURE = 2.2
RATES_HZ = [2, 10, 30]


def score(margin, threshold):
    odds = threshold / (1 - threshold) * np.exp(margin)
    return odds / (1 + odds)


def run(frames, rate_hz, threshold=0.5, follow=None):
    """Each frame lists (box, margin over the threshold). An empty frame goes first."""
    follow, results = follow or Follower({"threshold": threshold}), []
    for index, frame in enumerate([[], *frames]):
        scores = [score(margin, threshold) for _, margin in frame]
        found = boxes([box for box, _ in frame], scores, threshold)
        results.append(follow(found, index / rate_hz if rate_hz else 0).candidates)
    return results[1:]


def ids(results):
    """Of the confirmed tracks of each frame."""
    published = (found.with_fate(Fate.PUBLISHED).track_ids for found in results)
    return [tracks[tracks != NO_TRACK].tolist() for tracks in published]


def seen(x_m, z_m, random, size_m=0.5):
    """By a camera 1.4 m high, with a detector's jitter."""
    box = np.array([x_m - size_m / 2, 1.4 - size_m, x_m + size_m / 2, 1.4]) * 1500 / z_m
    return box + np.array([960, 540] * 2) + random.normal(0, 0.5 + 60 * size_m / z_m, 4)


@pytest.mark.parametrize("threshold", [0.02, 0.5])
@pytest.mark.parametrize("rate_hz", RATES_HZ)
class TestAtAnyRateAndThreshold:
    def test_a_confident_object_is_confirmed_on_its_first_frame(self, rate_hz, threshold):
        assert ids(run([[(BOX, SURE)]], rate_hz, threshold)) == [[1]]

    def test_a_weak_but_persistent_object_is_raised_within_a_second(self, rate_hz, threshold):
        published = ids(run([[(BOX, -0.3)]] * 2 * rate_hz, rate_hz, threshold))
        assert published[0] == []
        assert published[rate_hz - 1 :] == [[1]] * (rate_hz + 1)

    def test_a_flicker_is_published_but_never_confirmed(self, rate_hz, threshold):
        second = [[(BOX, 0.5)]] + [[]] * max(2, rate_hz - 1)
        results = run(second * 5, rate_hz, threshold)
        assert not any(ids(results))
        assert results[0].fates.tolist() == [Fate.PUBLISHED]

    def test_what_is_far_under_the_threshold_is_never_raised(self, rate_hz, threshold):
        results = run([[(BOX, -0.8)]] * 5 * rate_hz, rate_hz, threshold)
        assert {int(found.fates[0]) for found in results} == {Fate.BELOW_THRESHOLD}


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("seed", range(5))
def test_small_objects_keep_their_ids_while_the_car_drives_up_to_them(rate_hz, seed):
    random = np.random.default_rng(seed)
    frames = [
        [
            (seen(-1.5, 60 - 14 * t, random), SURE),
            (seen(1.5, 62 - 14 * t, random), SURE),
            (seen(6 - t, 75 - 14 * t, random), SURE),
        ]
        for t in np.arange(0, 3.6, 1 / rate_hz)
    ]
    assert ids(run(frames, rate_hz)) == [[1, 2, 3]] * len(frames)


def test_an_id_outlasts_a_short_occlusion_but_not_a_long_one():
    there = [[(BOX, SURE)]]
    published = ids(run(there + [[]] * 10 + there + [[]] * 20 + there, 10))
    assert [frame for frame in published if frame] == [[1], [1], [2]]


def test_faint_boxes_hold_a_track_for_a_while_but_never_start_one():
    faint = [[(BOX, -2.5), ((1000, 600, 1040, 630), -2.5)]]
    published = ids(run(faint * 5 + [[(BOX, SURE)]] + faint * 20, 10))
    assert published[:20] == [[]] * 5 + [[1]] * 15
    assert not any(published[21:])


@pytest.mark.parametrize("fate", [Fate.OFF_ROAD, Fate.ROAD_USER, Fate.BACKGROUND])
@pytest.mark.parametrize(
    ("raw", "factor", "raised"),
    [(0.48, 0.95, True), (0.52, 0.95, True), (0.48, 0.85, False), (0.55, 0.85, False)],
)
def test_a_better_score_is_never_the_reason_why_a_box_is_not_raised(fate, raw, factor, raised):
    found, follow = boxes([BOX], [raw]).scaled([factor], 0.5, fate), Follower()
    assert any(ids(follow(found).candidates for _ in range(20))) == raised


def test_a_raised_threshold_takes_effect_at_once():
    follow = Follower({"threshold": 0.3})
    assert ids([follow(boxes([BOX], [0.9], 0.3)).candidates]) == [[1]]
    follow.config = changed(follow.config, {"threshold": 0.99})
    assert ids([follow(boxes([BOX], [0.9], 0.99)).candidates]) == [[]]


@pytest.mark.parametrize(("margin", "expected"), [(0.01, [1]), (-0.01, [])])
def test_without_a_weak_margin_the_threshold_decides_in_the_end(margin, expected):
    follow = Follower({"tracking.weak_margin": 0})
    assert ids(run([[(BOX, margin)]] * 10, 10, follow=follow))[-1] == expected


def test_a_far_box_does_not_inherit_a_track():
    assert ids(run([[(BOX, SURE)], [((100, 900, 140, 930), 0.1)]], 10)) == [[1], []]


def test_appearance_tells_apart_two_objects_that_have_changed_places_unseen():
    follow, looks, left, right = Follower(), np.eye(2) + 0.3, BOX, np.add(BOX, (24, 0, 24, 0))
    looks /= np.linalg.norm(looks[0])
    follow(boxes([left, right], embeddings=looks), 1)
    found = follow(boxes([right, left], embeddings=looks), 1.5).candidates
    assert found.track_ids.tolist() == [1, 2]


def test_the_assignment_is_the_best_for_all_tracks_and_not_for_the_nearest_pair():
    follow, row = Follower(), np.add(BOX, np.outer([0, 45, 90], (1, 0, 1, 0)))
    follow(boxes(row), 1)
    found = follow(boxes(row + np.array([28, 0, 28, 0])), 1.1).candidates
    assert found.track_ids.tolist() == [1, 2, 3]


def test_a_faint_box_does_not_leave_the_object_s_good_box_to_a_newer_track():
    beside, between = np.add(BOX, (34, 0, 34, 0)), np.add(BOX, (10, 0, 10, 0))
    behind = np.add(BOX, (-18, 0, -18, 0))
    frames = [[(BOX, SURE)], [(BOX, SURE), (beside, -0.5)], [(between, SURE), (behind, -2.5)]]
    assert ids(run(frames, 10)) == [[1]] * 3


def test_a_box_that_never_passes_the_threshold_needs_more_evidence():
    weak = [[(BOX, -0.5)]] * 20
    assert not any(ids(run(weak, 10)))
    assert ids(run([*weak, [(BOX, 0.01)]], 10))[-1] == [1]


def test_a_weak_part_of_an_object_is_not_a_second_object():
    frame = [(BOX, SURE), ((905, 605, 920, 620), -0.2)]
    assert ids(run([frame] * 20, 10))[-1] == [1]


def test_the_threshold_confirms_between_frames_too_rare_to_track():
    assert all(ids(run([[(BOX, 0.1)]] * 3, 0.1)))


def test_evidence_gathers_without_stamps():
    assert ids(run([[(BOX, 0.1)]] * 3, None)) == [[], [], [1]]


@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.7])
def test_a_held_track_reports_a_fading_confidence_never_under_the_threshold(threshold):
    results = run([[(BOX, SURE)]] + [[(BOX, -0.9)]] * 200, 10, threshold)
    scores = [float(found.scores[0]) for found in results]
    assert ids(results) == [[1]] * 201
    assert scores[0] > scores[1] > scores[10] > scores[-1] >= threshold
    assert results[1].raw_scores[0] == pytest.approx(score(-0.9, threshold))


def test_a_held_track_keeps_the_prompt_that_found_it():
    follow = Follower()
    follow(boxes([BOX], [0.95], label="dog"))
    held = follow(boxes([BOX], [0.04], label="traffic cone")).candidates
    assert (held.track_ids.tolist(), held.labels.tolist()) == ([1], ["dog"])


def test_tracks_are_bounded_whatever_the_detector_says():
    random, follow = np.random.default_rng(0), Follower()
    corners = random.uniform(0, 1900, (20, 100, 2))
    results = run(
        [[((x, y, x + 4, y + 4), 3) for x, y in frame] for frame in corners], 100, 0.5, follow
    )
    assert len(follow.stream.state.tracker.tracks) <= MAX_TRACKS + 100
    for found in results:
        assert len(set(found.track_ids) - {NO_TRACK}) == 100
