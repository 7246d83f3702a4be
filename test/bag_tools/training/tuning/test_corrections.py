"""The corrections on made-up descriptors. Each kind of thing has an embedding of its own."""

import numpy as np
import pytest

from bag_tools.training.tuning.corrections import fit_corrections
from bag_tools.training.tuning.targets import Role, Targets
from ovood_ros.heads.correction import descriptors_of
from ovood_ros.scorers.rescoring import corrected

HOLE, CRATE, SIGN, KERB = np.eye(4, 64)
HERE, THERE = (0.4, 0.8, 0.5, 0.9), (0.1, 0.5, 0.2, 0.6)


def views(kind, box=HERE, count=5, seed=0):
    embeddings = kind + np.random.default_rng(seed).normal(0, 0.03, (count, 64))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    return descriptors_of(embeddings, np.tile(box, (count, 1)))


def fitted(*groups, threshold=0.5):
    """Each group is descriptors, their score and their role. Gives the scores of new views."""
    descriptors, scores, roles = zip(*groups, strict=True)
    counts = list(map(len, descriptors))
    scores = np.repeat(np.float32(scores), counts)
    targets = Targets(np.vstack(descriptors), scores, 1 + 0 * scores, np.repeat(roles, counts))
    corrections = fit_corrections(targets, threshold)

    def rescored(kind, score, box=HERE):
        return corrected(np.full(5, score, np.float32), views(kind, box, seed=9), corrections)

    return rescored


def test_a_false_alarm_goes_wherever_it_appears_and_other_things_keep_their_very_score():
    rescored = fitted((views(HOLE), 0.7, Role.FALSE_ALARM))
    assert (rescored(HOLE, 0.7, THERE) < 0.5).all()
    assert (rescored(CRATE, 0.51) == np.float32(0.51)).all()


def test_what_is_fixed_to_the_vehicle_stays_a_hazard_elsewhere():
    rescored = fitted((views(CRATE), 0.9, Role.FIXED_FALSE_ALARM))
    assert (rescored(CRATE, 0.9) < 0.5).all() and rescored(CRATE, 0.9, THERE) == pytest.approx(0.9)


def test_pasted_obstacles_shield_what_resembles_them():
    similar, false_alarms = HOLE + 0.45 * CRATE, (views(HOLE), 0.9, Role.FALSE_ALARM)
    assert (fitted(false_alarms)(similar, 0.6) < 0.5).all()
    shielded = fitted(false_alarms, (views(similar, count=20, seed=1), 0.6, Role.PASTED))
    assert (shielded(similar, 0.6) > 0.5).all() and (shielded(HOLE, 0.7) < 0.5).all()


def test_a_missed_object_is_taught_though_other_frames_show_it_without_a_box():
    rescored = fitted(
        (views(SIGN, count=3), 0.05, Role.HAZARD),
        (views(SIGN, count=40, seed=1), 0.05, Role.QUIET),
        (views(KERB, count=40, seed=2), 0.4, Role.QUIET),
    )
    assert (rescored(SIGN, 0.05, THERE) > 0.5).all() and (rescored(KERB, 0.4) < 0.5).all()


def test_where_verdicts_contradict_each_other_the_hazard_stays():
    no, yes = views(CRATE, count=9), views(CRATE, count=1, seed=1)
    rescored = fitted((no, 0.7, Role.FALSE_ALARM), (yes, 0.7, Role.HAZARD))
    assert (rescored(CRATE, 0.7) > 0.5).all()


def test_verdicts_that_agree_with_the_model_change_nothing():
    assert (fitted((views(CRATE), 0.6, Role.HAZARD))(CRATE, 0.3) == np.float32(0.3)).all()


def test_the_margins_count_from_the_runs_threshold():
    rescored = fitted((views(HOLE), 0.25, Role.FALSE_ALARM), threshold=0.1)
    assert (rescored(HOLE, 0.25) < 0.1).all()
